"""Kills the processes that are left over from jobs which died together with their supervisors.

The run's next job would kill them if it ran on this node, but the run may have gone to another.
"""

from superloop.config.home import Home
from superloop.process.locks import is_locked
from superloop.process.sweep import kill_with_descendants, mark_of, marked


def end_orphans(home: Home) -> None:
    # A job locks its fence before it starts anything, so what is listed first cannot be a new job's.
    for process in marked(f"{home.node}/run/"):
        run_id = mark_of(process).rpartition("/")[2]
        if run_id and not any(map(is_locked, home.work(run_id).glob("fence/*"))):
            kill_with_descendants([process])
