"""Keeps a run level with its base branch: merges it in for an update, and measures from what is merged."""

from superloop.engine.job.context import JobContext
from superloop.model.journal import measure_again
from superloop.model.messages import message_of, step_line, subject_of
from superloop.model.text import printable
from superloop.workspace import bases, history, merging
from superloop.workspace.clone import Clone
from superloop.workspace.repository import is_ancestor
from superloop.workspace.workspace import file_changes


def merge_for_update(context: JobContext) -> None:
    """Merges the forerunner's work with the new base. Conflicts are committed as they are, for an agent."""
    run, work, workspace = context.run, context.run.work, context.workspace
    if not (run.update and isinstance(workspace, Clone) and work.commit == work.base):
        return
    git, old_base, old_tip = workspace.repo, run.update.old_base, run.update.old_tip
    history.fetch_commit(git, run.target, old_tip)
    parents, since = [old_tip, work.base], None
    subject = f"Merge {run.target.branch} into {run.settings.name or run.retry_of}"
    if run.update.reapplies or not is_ancestor(git, old_base, work.base):
        # The base has reverted the work or was rewritten. The work is applied anew, as in a rebase.
        parents, since = [work.base], old_base
        subject = subject_of([run.update.account, run.goal], file_changes(git, old_base, old_tip))
    merge = merging.combine(git, old_tip, work.base, since)
    if not since and is_ancestor(git, work.base, old_tip):
        commit = old_tip
    else:
        commit = workspace.commit_tree(merge.tree, parents, message_of(subject, step_line(run)))
    workspace.move_to(commit)
    work.round_start = commit
    marked = merging.with_markers(git, commit, [old_tip, work.base]) if merge.conflicts else []
    run.round = run.update.model_copy(
        update={
            "parents": parents,
            "conflicts": [*map(printable, merge.conflicts)],
            "unmarked": [
                printable(run.target.from_folder(name)) for name in merge.conflicts if name not in marked
            ],
            "git_said": merge.git_said,
        }
    )


def follow(context: JobContext, *, by_agent: bool = False) -> None:
    """Moves the run's base up to the newest commit of the base branch that its work has merged.

    Otherwise other people's changes would count as the agent's, and it would be told to undo them.
    """
    run, work, workspace = context.run, context.run.work, context.workspace
    if not isinstance(workspace, Clone) or work.commit == work.base:
        return
    git = workspace.repo
    merged = bases.newest_in(git, work.commit, bases.tips(git, run.target, fetch=False))
    if not merged or is_ancestor(git, merged, work.base):
        return
    if not is_ancestor(git, work.base, merged):  # the base also holds the work of needed runs
        both = merging.combine(git, work.base, merged)
        if both.conflicts:
            return
        merged = workspace.commit_tree(both.tree, [work.base, merged], f"Merge {run.target.branch}")
        tree = workspace.tree_of(work.commit)
        workspace.move_to(workspace.commit_tree(tree, [work.commit, merged], f"Merge {run.target.branch}"))
    if by_agent:
        work.base_before_merge = work.base_before_merge or work.base
    work.base, work.changed = merged, workspace.tree_of(work.commit) != workspace.tree_of(merged)
    context.lease.log(f"The work holds {run.target.branch} up to {merged[:8]}, so it is measured from there.")
    measure_again(context.journal)
