"""A short-lived process that carries out `pause` and `cancel` for runs that no worker holds.

A job fences the run's files, and a successor may kill it with SIGKILL. So the job is done here, and not in
the process of whoever asked, which may be a server. The runs' ids come on stdin.
"""

import sys
import time

from superloop.api.session import connected
from superloop.engine.control.change import POLL_SECONDS
from superloop.engine.engine import Engine
from superloop.engine.job.runner import run_job
from superloop.model.run import Run


def stop(engine: Engine, run_id: str) -> None:
    """Returns once the request has been carried out, by this process or by a worker."""
    while True:
        ticket = engine.runs.ticket(run_id)
        if not engine.runs.stop_requested(run_id) or not isinstance(engine.runs.get_any(run_id), Run):
            return
        run_job(engine, run_id, ticket, shutting_down=lambda: True)  # such a job starts no attempt
        if engine.runs.stop_requested(run_id):
            time.sleep(POLL_SECONDS)


def main() -> None:
    with connected() as engine:
        for run_id in sys.stdin.read().split():
            stop(engine, run_id)


if __name__ == "__main__":
    main()
