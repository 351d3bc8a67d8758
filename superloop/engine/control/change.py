"""Changes a run from outside its jobs, under the same lease that a job takes."""

from collections.abc import Callable

from superloop.engine.engine import Engine
from superloop.store.lease import Lease

POLL_SECONDS = 0.1


def change(engine: Engine, run_id: str, ticket: int, edit: Callable[[Lease], None]) -> bool:
    """Applies `edit` to a run. Returns False if somebody holds it, or changed it since `ticket` was read."""
    lease = engine.runs.claim(run_id, ticket)
    if lease is None:
        return False
    try:
        edit(lease)
    finally:
        if message := lease.release():
            engine.send(message)
    return True
