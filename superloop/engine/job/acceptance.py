"""Decides whether a person can accept a run's work as it is."""

from superloop.engine.gate import conflicts
from superloop.model.run import Run
from superloop.workspace.workspace import Workspace


def obstacle(run: Run, workspace: Workspace) -> str | None:
    """Says why the run's commit is not the work that `superloop diff` shows, or is not fit to deliver."""
    if run.settings.in_place or (run.can_move and not workspace.exists):
        return None
    if not workspace.exists:
        return "Its workspace is gone, so its work cannot be accepted."
    if workspace.tree_aside() != workspace.tree_of(run.work.commit):
        return (
            "It has changes that are not committed, as after an unfinished merge, so it cannot be accepted."
        )
    return conflicts.left_over(run, workspace.repo, run.work.commit)
