"""Lets one in-place run at a time work in a folder, and notices when someone else has changed it."""

from superloop.engine.job import finish
from superloop.engine.job.context import JobContext
from superloop.model.journal import StepKind, steps_after
from superloop.model.status import Reason, Status
from superloop.model.text import listing, printable
from superloop.model.wait import Wait
from superloop.workspace.in_place import InPlace


def may_work(context: JobContext) -> bool:
    """Returns False, and blocks the run, if another run has its folder or the folder changed meanwhile."""
    run, work, workspace = context.run, context.run.work, context.workspace
    if not isinstance(workspace, InPlace):
        return True
    if (holder := context.with_redis(context.lease.lock_folder)) != run.id:
        detail, until = (
            f"Run {holder} is working in this folder.",
            context.now() + context.engine.config.lease / 2,
        )
        finish.block(context.lease, Wait(reason=Reason.FOLDER_BUSY, detail=detail, until=until))
    elif work.blocked_tree and (changed := workspace.changed_files(work.blocked_tree, workspace.tree())):
        detail = f"The folder has changed since the run blocked: {listing(changed)}."
        finish.block(context.lease, Wait(reason=Reason.FOLDER_CHANGED, detail=detail))
    else:
        work.blocked_tree = None
    return run.status is Status.IN_PROGRESS


def may_complete(context: JobContext) -> bool:
    """Returns False if the folder is no longer what the gate saw, and has the steps from there done again.

    A second such change blocks the run, since a reviewer may make one at every call.
    """
    work, workspace = context.run.work, context.workspace
    if not work.gated_tree:
        return True
    tree, written_by_checks = workspace.tree(), {*workspace.changed_files(work.commit, work.gated_tree)}
    changed = [
        file for file in workspace.changed_files(work.gated_tree, tree) if file not in written_by_checks
    ]
    if not changed:
        return True
    workspace.commit(tree, "The folder as it was found after the gate")
    gates = (step for step in context.journal.values() if step.kind is StepKind.GATE and step.done)
    last = max(gates, key=lambda step: step.position)
    for step in [last, *steps_after(context.journal, last)]:
        step.reopen()
    detail = (
        f"The folder changed after the gate, so it must pass again: {listing([*map(printable, changed)])}."
    )
    if work.was_gated_again:
        finish.block(context.lease, Wait(reason=Reason.FOLDER_CHANGED, detail=detail))
    else:
        context.warn(detail)
    work.gated_tree, work.was_gated_again, context.run.result.gate = None, True, None
    return False


def remember_folder(context: JobContext) -> None:
    run, workspace = context.run, context.workspace
    is_blocked = run.status is Status.BLOCKED and run.reason != Reason.FOLDER_BUSY
    if is_blocked and isinstance(workspace, InPlace) and workspace.exists:
        run.work.blocked_tree = run.work.blocked_tree or workspace.tree()
