"""Decides whether a person can accept a run's work as it is."""

from superloop.checks import conflicts
from superloop.model.errors import WrongState
from superloop.model.run import Run
from superloop.workspace.clone import Clone
from superloop.workspace.workspace import Workspace

UNCOMMITTED = "It has changes that are not committed, as after an unfinished merge, so it cannot be accepted."


def files_to_accept(run: Run, workspace: Workspace) -> str:
    """Returns the run's commit or, if a person has edited its workspace, the tree with those edits."""
    if _is_edited(run, workspace):
        tree = workspace.tree_aside()
        fault = conflicts.left_over(run, workspace.repo, tree)
    else:
        tree, fault = run.work.commit, obstacle(run, workspace)
    if fault:
        raise WrongState(fault)
    return tree


def obstacle(run: Run, workspace: Workspace) -> str | None:
    """Says why the run's commit is not the work that `superloop diff` shows, or is not fit to deliver."""
    if run.settings.in_place or (run.can_move and not workspace.exists):
        return None
    if not workspace.exists:
        return "Its workspace is gone, so its work cannot be accepted."
    if workspace.tree_aside() != workspace.tree_of(run.work.commit):
        return UNCOMMITTED
    return conflicts.left_over(run, workspace.repo, run.work.commit)


def _is_edited(run: Run, workspace: Workspace) -> bool:
    if not (isinstance(workspace, Clone) and workspace.exists):
        return False
    is_edited = bool(workspace.edits_since(run.work.tree_left))
    return is_edited and not (workspace.unfinished() or workspace.is_elsewhere())
