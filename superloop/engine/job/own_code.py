"""Keeps a workflow that is not built in from hanging a worker.

No exception stops every loop. So code that runs too long has its stack written to a file and its process
ended, by a thread that needs no interpreter. Celery replaces the process, and the run's next job finds the
file. The first death may have had another cause, so only the second in a row blocks the run.
"""

import faulthandler
import re
from collections.abc import Iterator
from contextlib import contextmanager

from superloop.engine.job.context import JobContext
from superloop.workflow import registry
from superloop.workflow.blame import ReplayFailed, place_among

REPLAY_SECONDS = 5
ACTION_SECONDS = 60
ENTERED, BLAMED = "Entered\n", "Blamed\n"
FRAME = re.compile(r'^  File "(.+)", line (\d+) in ', re.MULTILINE)


@contextmanager
def watched(context: JobContext, what: str, seconds: float = REPLAY_SECONDS) -> Iterator[None]:
    if registry.is_built_in(context.run.settings):
        yield
        return
    file = context.workspace.folder / f"{what}.stack"
    file.parent.mkdir(parents=True, exist_ok=True)
    earlier = file.read_text(errors="replace") if file.exists() else ""
    if BLAMED in earlier and not context.lease.stop:  # a person wants it tried again
        earlier = ""
    if earlier.count(ENTERED) > 1:
        file.write_text(earlier + BLAMED)
        raise ReplayFailed(_why(context, earlier, seconds))
    with file.open("w") as stack:
        stack.write(earlier + ENTERED)
        stack.flush()
        faulthandler.dump_traceback_later(seconds, exit=True, file=stack)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
            file.unlink(missing_ok=True)


def _why(context: JobContext, stacks: str, seconds: float) -> str:
    if not (frames := [(file, int(line)) for file, line in FRAME.findall(stacks)]):
        return f"Twice, {context.run.settings.workflow} has ended its process, or held it past its lease."
    place = place_among(frames, registry.folder_of(context.run.settings, context.engine.home.workflows))
    return f"{place}The workflow ran for more than {seconds:g} s without reaching its next step."
