"""Makes a run of a batch wait for the runs that it needs, and start from their work."""

from functools import partial

from superloop.engine.job import finish
from superloop.engine.job.context import JobContext
from superloop.model.ending import AttemptAborted, Cause
from superloop.model.run import Run, UnreadableRun
from superloop.model.status import Reason, Status
from superloop.model.text import listing, one_line
from superloop.model.wait import Wait
from superloop.store.runs import only_readable, readable
from superloop.workspace.clone import Clone


def are_met(context: JobContext) -> bool:
    """Returns True if the needed runs are complete. If not, this run waits until one changes status."""
    if context.journal or (context.run.round and not context.run.update):  # a revision has their work already
        return True
    needed = _needed(context)
    if fault := _why_waiting_is_useless(needed, len(context.run.needs)):
        finish.block(context.lease, fault)
        return False
    if unmet := [run.title for run in only_readable(needed) if not run.is_done]:
        context.run.move(Status.PENDING, Wait(reason=Reason.NEEDS, detail=f"It waits for {listing(unmet)}."))
    return not unmet


def merge(context: JobContext) -> None:
    """Merges the needed runs' branches as they are now, so that a person can resolve a conflict there."""
    run, work, workspace = context.run, context.run.work, context.workspace
    if (
        not run.needs
        or work.base != work.origin
        or work.commit != work.base
        or not isinstance(workspace, Clone)
    ):
        return
    commit = work.commit
    merged: list[str] = []
    for needed in map(readable, _needed(context)):
        branch = needed.work.branch
        if branch and needed.target.location == run.target.location:
            commit, conflicts = workspace.merge(commit, branch, needed.work.commit)
            if conflicts:
                clash = (
                    f"{needed.title} conflicts with {listing(merged) or 'its base'} in {listing(conflicts)}."
                )
                raise AttemptAborted(Cause.CONFLICT, f"{clash} Resolve that on the branch {branch}.")
            merged.append(needed.title)
    work.base = work.commit = commit


def _why_waiting_is_useless(needed: list[Run | UnreadableRun], wanted: int) -> Wait | None:
    """Says why waiting will not help, if it will not."""
    failed = partial(Wait, reason=Reason.DEPENDENCY_FAILED)
    if len(needed) < wanted:
        return failed(detail="A run that it needs has been cleaned away.")
    for run in needed:
        if isinstance(run, UnreadableRun):
            return failed(detail=one_line(f"It needs {run.id}, which {run.detail}", 600))
        if run.at_rest and not run.is_done:
            detail = f"It needs {run.title}, which is {run.status} ({run.reason}). {run.detail}"
            return failed(detail=one_line(detail, 600), about=run.id)
    return None


def _needed(context: JobContext) -> list[Run | UnreadableRun]:
    runs = context.engine.runs
    return context.with_redis(lambda: runs.many([*map(runs.latest_try, context.run.needs)]))
