"""Makes what a person has done in a waiting run's workspace a part of the run's work."""

from contextlib import suppress
from dataclasses import replace

from superloop.engine.job import base_branch, follow_ups
from superloop.engine.job.context import JobContext
from superloop.model.errors import Problem
from superloop.model.journal import StepKind
from superloop.model.run import Run
from superloop.model.run_parts import FollowUp
from superloop.model.text import listing
from superloop.workspace import delivery
from superloop.workspace.clone import Clone
from superloop.workspace.git import GitFailed
from superloop.workspace.repository import has_commit
from superloop.workspace.workspace import Workspace, branch_of


def remember_files(context: JobContext) -> None:
    """Notes the files as a job leaves them for a wait, so that a person's edits can be told from the rest."""
    run = context.run
    if not run.wait or run.work.tree_left:
        return
    if workspace := _workspace(context):
        with suppress(GitFailed, OSError):  # the next job finds the damage, and repairs it
            run.work.tree_left = workspace.tree_aside()


def take_in(context: JobContext) -> None:
    """Commits the person's edits, and keeps their commits. Call it before the job touches the files."""
    run, work, workspace = context.run, context.run.work, _workspace(context)
    if not workspace or any(step.in_flight for step in context.journal.values()):
        work.tree_left = None
        return
    before, files = work.commit, []
    with suppress(GitFailed):  # the step that follows repairs the workspace
        files = workspace.edits_since(work.tree_left)
    if files and (obstacle := _obstacle(context, workspace)):
        if context.lease.stop:  # the run's own commit is all that a cancel publishes
            return
        raise Problem(f"The edits by hand in {run.placement.workspace} are not finished. {obstacle}")
    work.tree_left = None
    if not files or workspace.unfinished():
        return
    changed_before = {*workspace.commits.changed_files(work.base, before)}
    own_files = [*still_as_edited(run, workspace), *(file for file in files if file not in changed_before)]
    workspace.after_call(writes=True)
    workspace.commit(workspace.commits.mixed_tree(before, workspace.tree(), files))
    if work.commit == before:
        return
    context.lease.log(
        f"Edits by hand are now a part of the work: {listing([*map(workspace.leaks.shown, files)])}."
    )
    work.by_hand, work.files_by_hand = work.commit, [*dict.fromkeys(own_files)]
    _withdraw_refusal(run, [*map(run.target.from_folder, files)])
    if run.needs and not context.journal["prepare"].commit:  # the needed runs' work has yet to be merged
        set_aside(context, "It was edited by hand before it had the work that it needs.")
        workspace.move_to(before)
    elif workspace.took_agents_history:
        base_branch.follow(context)
    if _was_gated_last(context):
        follow_ups.add(context, FollowUp.EDITS)


def still_as_edited(run: Run, workspace: Workspace) -> list[str]:
    """Lists the files that only a person has changed. Their changes need nobody's acceptance."""
    work = run.work
    if not (work.by_hand and has_commit(workspace.repo, work.by_hand)):
        return []
    changed_since = workspace.commits.changed_files(work.by_hand, work.commit)
    return [file for file in work.files_by_hand if file not in changed_since]


def set_aside(context: JobContext, why: str) -> None:
    """Puts a person's commits on a branch of their own, when other work is about to replace the run's."""
    run, workspace = context.run, _workspace(context)
    if run.work.by_hand and workspace:
        name = f"superloop/{run.id}-by-hand-{run.work.by_hand[:8]}"
        delivery.push_commit(workspace.repo, run, run.work.by_hand, f"refs/heads/{name}")
        context.warn(f"{why} The edits are on the branch {name}.")
        run.work.by_hand = None


def _obstacle(context: JobContext, workspace: Clone) -> str | None:
    if workspace.is_elsewhere():
        return f"Its HEAD lacks the run's work. `git switch {branch_of(context.run)}` there, and continue."
    return None if _writer_is_next(context) else workspace.unfinished()


def _withdraw_refusal(run: Run, edited: list[str]) -> None:
    """A person who has edited a refused file has settled what it is to hold."""
    work = run.work
    work.refused = {file: commit for file, commit in work.refused.items() if file not in edited}
    if work.refusing:
        rest = [file for file in work.refusing.files if file not in edited]
        work.refusing = work.refusing.model_copy(update={"files": rest}) if rest else None


def _writer_is_next(context: JobContext) -> bool:
    """Such a call finds the files as they are, and commits them."""
    return any(
        step.attempts and step.attempts[-1].writes and not step.done for step in context.journal.values()
    )


def _was_gated_last(context: JobContext) -> bool:
    """Returns True if a gate has finished since the last call that wrote, so none is sure to follow."""
    for step in sorted(context.journal.values(), key=lambda step: -step.position):
        if step.kind is StepKind.GATE or any(attempt.writes for attempt in step.attempts):
            return step.kind is StepKind.GATE and step.done
    return False


def _workspace(context: JobContext) -> Clone | None:
    """Its git is not stopped with the job, since a stop must not lose the edits."""
    workspace = context.engine.workspace(context.run, replace(context.workspace.git, should_stop=bool))
    return workspace if isinstance(workspace, Clone) and workspace.exists else None
