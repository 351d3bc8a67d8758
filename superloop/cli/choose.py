"""Picks the run that a command means when none is named."""

from itertools import islice
from pathlib import Path

from superloop.engine.engine import Engine
from superloop.model.errors import BadInput
from superloop.model.run import Run

LOOK_BACK = 1000


def chosen(engine: Engine, name: str | None, *, unfinished: bool = False) -> Run:
    """This folder's latest. A command that changes nothing falls back on the latest of all."""
    if name is not None:
        return engine.runs.find(name)
    latest = None
    for run in islice(engine.runs.newest(unfinished=unfinished), LOOK_BACK):
        if Path.cwd().is_relative_to(run.target.location):
            return run
        latest = latest or run
    if latest is None:
        raise BadInput(f"There is no {'unfinished ' if unfinished else ''}run. `superloop start` makes one.")
    if unfinished:
        raise BadInput(
            f"This folder has no unfinished run. Name one: the latest is {latest.id}, in {latest.target}."
        )
    return latest
