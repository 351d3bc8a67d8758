"""Carries out every run's first step, which makes its workspace and applies `--copy` and `--setup`."""

from superloop.engine.gate import checks
from superloop.engine.job import dependencies
from superloop.engine.job.context import JobContext
from superloop.engine.steps.commands import shell_of
from superloop.model.ending import Cause, Ending
from superloop.model.journal import Step


def perform(context: JobContext, step: Step) -> Ending:
    work, placement, workspace = context.run.work, context.run.placement, context.workspace
    with shell_of(context, step) as shell:
        if not workspace.exists or not work.commit:
            work.commit = workspace.create([context.engine.home.path, placement.run_dir.parent])
            work.base = work.base or work.commit
        dependencies.merge(context)
        workspace.before_setup()
        checks.set_up(shell, placement.workspace, workspace.venv)
        return Ending(cause=Cause.FINISHED, detail=workspace.after_setup())
