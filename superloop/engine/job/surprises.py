"""Warns of what a person would not expect in a branch that has just been published."""

from superloop.checks import conflicts
from superloop.engine.job.context import JobContext
from superloop.model.branches import names_for
from superloop.model.status import Evidence
from superloop.model.text import listing, one_line, printable
from superloop.workspace.workspace import Workspace


def note(context: JobContext, workspace: Workspace, evidence: Evidence | None) -> None:
    run, work = context.run, context.run.work
    if work.changed and work.round_start and run.retry_of and not run.update:
        began = workspace.repo.maybe("rev-parse", "--verify", "--quiet", f"{work.round_start}^{{tree}}")
        work.adds_nothing = began == workspace.tree_of(work.commit)
    if work.adds_nothing:
        context.warn(f"Nothing changed in this run: its files are those of run {run.retry_of}.")
    if work.branch and work.branch != (wanted := names_for(run)[0]):
        context.warn(f"The name {wanted} was taken, so the branch is {work.branch}.")
    if evidence and (files := _naming_workspace(context, workspace)):
        context.warn(
            f"These files hold the path of the run's workspace, which will not last: {listing(files)}."
        )
    guarded = run.result.gate.guarded if run.result.gate else None
    if evidence and guarded and guarded.dropped:
        context.warn(
            f"Changes that a merge brought were altered, and that was accepted: {listing(guarded.dropped)}."
        )
    if not (evidence and run.round):
        return
    if files := [name for name in conflicts.undone(run, workspace.repo) if name in run.round.conflicts]:
        context.warn(
            f"In {listing(files)}, the conflict was settled by dropping {run.target.branch}'s change."
        )
    for check in run.round.checks:
        if check not in (*run.settings.check, *run.proposed_checks):
            context.warn(f"`{one_line(check)}` passed before this round, and is not seen to pass now.")


def _naming_workspace(context: JobContext, workspace: Workspace) -> list[str]:
    """A check may have passed only because such a file reads from the workspace."""
    run = context.run
    if run.settings.in_place or not run.work.changed:
        return []
    search = "diff-tree", "-r", "--name-only", "-z", f"-S{run.placement.workspace}"
    return [*map(printable, workspace.repo.names(*search, run.work.base, run.work.commit, "--"))]
