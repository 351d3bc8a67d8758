"""Removes what an ended run has left on this node."""

from superloop.engine.engine import Engine
from superloop.model.run import Run
from superloop.process import disk
from superloop.workspace.git import GitFailed


def unpublished(engine: Engine, run: Run) -> str | None:
    """Says what would be lost with the run's workspace, if anything."""
    try:
        return engine.workspace(run).unpublished(engine.runs.journal(run.id))
    except GitFailed as error:
        return f"it cannot be inspected ({error})"


def remove(engine: Engine, run: Run, *, records: bool) -> None:
    """Deletes the run's workspace, and with `records` the run too. In place, only private history goes."""
    disk.remove(engine.home.work(run.id))
    if run.placement.variables_file:
        disk.remove(run.placement.variables_file)
    if records:
        disk.remove(run.placement.run_dir)
        engine.runs.forget(run.id, run.settings.name)
