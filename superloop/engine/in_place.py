"""The care that an in-place run needs, because its folder is shared with people and other runs."""

from superloop.engine import finish
from superloop.engine.hold import Hold
from superloop.model.status import Reason, Status
from superloop.model.text import listing


def may_work(hold: Hold) -> bool:
    """Blocks the run if another has its folder, or if the folder changed while it was blocked."""
    run, workspace = hold.run, hold.workspace
    if not workspace.in_place:
        return True
    if (holder := hold.patiently(hold.lease.lock_folder)) != run.id:
        resume_at = hold.now() + hold.engine.config.lease / 2
        finish.block(hold, Reason.FOLDER_BUSY, f"Run {holder} is working in this folder.", resume_at)
    elif run.blocked_tree and (changed := workspace.changed_files(run.blocked_tree, workspace.tree())):
        detail = f"The folder has changed since the run blocked: {listing(changed)}."
        finish.block(hold, Reason.FOLDER_CHANGED, detail)
    else:
        run.blocked_tree = None
    return run.status is Status.IN_PROGRESS


def remember_folder(hold: Hold) -> None:
    run, workspace = hold.run, hold.workspace
    waits_its_turn = run.reason is Reason.FOLDER_BUSY
    if workspace.in_place and workspace.exists and run.status is Status.BLOCKED and not waits_its_turn:
        run.blocked_tree = run.blocked_tree or workspace.tree()
