"""Does the jobs of a run and its children, each in a process that is killed once a step.

The kill comes with the step's work done and not yet recorded, and also just before a child is stored.

Arguments: the run's id, and a folder that gets a file for each kill.
"""

import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

from superloop.api.wiring import this_node
from superloop.engine.job import attempts, finish, runner
from superloop.engine.submit import runs


def die_once(kills, name):
    if not (note := kills / name.replace("/", " ")).exists():
        note.touch()
        os.kill(os.getpid(), signal.SIGKILL)


def main(run_id, kills):
    engine, count, close = replace(this_node(), send=lambda message: None), attempts._count, finish._close
    attempts._count = lambda hold, step, *rest: die_once(kills, step.name) or count(hold, step, *rest)
    finish._close = lambda *arguments: die_once(kills, "published") or close(*arguments)
    store = runs.store
    runs.store = lambda engine, new, **more: (
        die_once(kills, f"stored {new[0].parentage.step}") or store(engine, new, **more)
    )
    while due := _next_due(engine, run_id):
        if (child := os.fork()) == 0:
            runner.run_job(engine, due, engine.runs.ticket(due), shutting_down=lambda: False)
            os._exit(0)
        if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL:
            engine.runs.abandon(due, engine.runs.ticket(due))  # not to wait for the lease to end


def _next_due(engine, run_id):
    """A run that waits for its children is next once none of them has anything to do."""
    run = engine.runs.get(run_id)
    if run.at_rest:
        return None
    children = run.children if run.reason == "children" else []
    return next((child for child in children if not engine.runs.get(child).at_rest), run_id)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
