"""Changes a run from outside its jobs, under the same lease that a job takes."""

import time
from collections.abc import Callable

from superloop.engine.engine import Engine
from superloop.store.lease import Lease

POLL_SECONDS = 0.1


def change(engine: Engine, run_id: str, ticket: int, edit: Callable[[Lease], None]) -> bool:
    """Applies `edit` to a run. Returns False if somebody holds it, or changed it since `ticket` was read."""
    lease = engine.runs.claim(run_id, ticket, "change")
    if lease is None:
        return False
    try:
        edit(lease)
    finally:
        if message := lease.release():
            engine.send(message)
    return True


def change_ended(engine: Engine, run_id: str, edit: Callable[[Lease], None]) -> None:
    """Applies `edit` to an ended run, which nobody holds for long, and brings its folder up to date."""

    def edit_and_write(lease: Lease) -> None:
        edit(lease)
        if lease.run.placement.node == engine.home.node:
            engine.write_folder(lease.run, lease.journal)

    while not change(engine, run_id, engine.runs.ticket(run_id), edit_and_write):
        time.sleep(POLL_SECONDS)
