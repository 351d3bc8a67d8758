"""Carries out every run's first step, which makes its workspace and applies `--copy` and `--setup`."""

from superloop.checks import checkout
from superloop.engine.job import base_branch, dependencies
from superloop.engine.job.context import JobContext
from superloop.engine.steps.commands import shell_of
from superloop.model.ending import Cause, Ending
from superloop.model.journal import Step, has_been_written_to, steps_after
from superloop.workspace import delivery
from superloop.workspace.clone import Clone


def perform(context: JobContext, step: Step) -> Ending:
    work, placement, workspace = context.run.work, context.run.placement, context.workspace
    with shell_of(context, step) as shell:
        if isinstance(workspace, Clone) and not has_been_written_to(context.journal):
            workspace.invalidate()  # `--setup` may not bear running twice in one folder
        if not workspace.exists or not work.commit:
            if isinstance(workspace, Clone) and step.commit:
                _go_back_if_lost(context, workspace, step)
            work.commit = workspace.create([context.engine.home.path, placement.run_dir.parent])
            work.base = work.base or work.commit
        if context.run.target.is_url and not step.commit:
            delivery.require_writable(workspace.repo, context.run)
        dependencies.merge(context)
        base_branch.merge_for_update(context)
        base_branch.follow(context)
        workspace.before_setup()
        checkout.set_up_workspace(shell, workspace)
        return Ending(cause=Cause.FINISHED, detail=workspace.after_setup())


def _go_back_if_lost(context: JobContext, workspace: Clone, prepare: Step) -> None:
    """If the run's commits are gone, it starts over from the latest that its target has."""
    run, work = context.run, context.run.work
    if run.can_move or workspace.holds(work.commit):
        return
    if backup := run.placement.backup:
        work.commit = backup.commit
    elif run.update or (run.needs and not work.round_start):
        work.commit = work.base = work.origin
    else:
        work.commit = prepare.commit or work.base
    work.changed, prepare.commit = work.commit != work.base, None
    context.lease.log("Its commits were lost with its history, so its steps are done again.")
    for step in steps_after(context.journal, prepare):
        step.reopen()
