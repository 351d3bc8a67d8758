"""Moves a run to this node: one that is new and belongs to none, or one whose node has gone silent."""

from superloop.config.caller import Caller
from superloop.config.home import Home
from superloop.engine.job import attempts
from superloop.engine.job.context import JobContext
from superloop.model.run import Run
from superloop.workflow.requests import Prepare


def assign_to(run: Run, home: Home) -> str | None:
    """Makes the run this node's. Returns the node that it has left, if it had started on another."""
    if not run.any_node_may_claim:
        return None
    placement = run.placement
    left = placement.node if run.started_at and placement.node != home.node else None
    if left or not run.started_at:
        placement.run_dir, placement.workspace = home.folders_of(run.id, run.settings, run.target)
        placement.node, placement.home, placement.path = home.node, home.path, Caller.this_process().path
    placement.node_lost = False
    return left


def resume_from_backup(context: JobContext, left: str) -> None:
    """Resumes the run from its backup. A workspace that it left on this node earlier is out of date."""
    work, placement = context.run.work, context.run.placement
    assert placement.backup
    context.lease.log(f"Node {placement.node} takes the run over from node {left}.")
    context.workspace.invalidate()
    snapshotted = placement.backup.commit != work.commit
    work.commit, work.changed = placement.backup.commit, work.changed or snapshotted
    placement.backup = placement.backup.model_copy(update={"after": work.commit})
    attempts.close_lost(context, progress=snapshotted)
    if prepare := context.journal.get(Prepare().name):
        prepare.done = False
