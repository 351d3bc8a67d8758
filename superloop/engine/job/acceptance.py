"""Decides whether a person can accept a run's work as it is."""

from superloop.model.run import Run
from superloop.model.text import listing
from superloop.workspace import merging
from superloop.workspace.git import Git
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
    return markers_left(run, workspace.repo, run.work.commit)


def markers_left(run: Run, git: Git, commit: str) -> str | None:
    update = run.update
    if update and (
        files := merging.unresolved(git, commit, update.conflicts, [update.old_tip, run.work.base])
    ):
        return f"Conflict markers are still in {listing(files)}."
    return None
