"""Ends what is left of jobs that died with their supervisors.

A successor on this node would, but the run may have gone to another node.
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
