"""Lets one in-place run at a time work in a folder, and notices when a person has changed it meanwhile."""

from superloop.engine.job import finish
from superloop.engine.job.context import JobContext
from superloop.model.status import Reason, Status
from superloop.model.text import listing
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
    elif work.blocked_tree and (
        changed := workspace.commits.changed_files(work.blocked_tree, workspace.tree())
    ):
        detail = f"The folder has changed since the run blocked: {listing(changed)}."
        finish.block(context.lease, Wait(reason=Reason.FOLDER_CHANGED, detail=detail))
    else:
        work.blocked_tree = None
    return run.status is Status.IN_PROGRESS


def remember_folder(context: JobContext) -> None:
    run, workspace = context.run, context.workspace
    is_blocked = run.status is Status.BLOCKED and run.reason != Reason.FOLDER_BUSY
    if is_blocked and isinstance(workspace, InPlace) and workspace.exists:
        run.work.blocked_tree = run.work.blocked_tree or workspace.tree()
