"""Does a run's jobs, each in a process that is killed once a step: with its work done, and not yet recorded.

Arguments: the run's id, and a folder that gets a file for each kill.
"""

import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

from superloop.api.wiring import this_node
from superloop.engine.job import attempts, finish, runner


def die_once(kills, name):
    if not (note := kills / name.replace("/", " ")).exists():
        note.touch()
        os.kill(os.getpid(), signal.SIGKILL)


def main(run_id, kills):
    engine, count, close = replace(this_node(), send=lambda message: None), attempts._count, finish._close
    attempts._count = lambda hold, step, *rest: die_once(kills, step.name) or count(hold, step, *rest)
    finish._close = lambda *arguments: die_once(kills, "published") or close(*arguments)
    while not engine.runs.get(run_id).at_rest:
        if (child := os.fork()) == 0:
            runner.run_job(engine, run_id, engine.runs.ticket(run_id), shutting_down=lambda: False)
            os._exit(0)
        if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL:
            engine.runs.abandon(run_id, engine.runs.ticket(run_id))  # not to wait for the lease to end


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
