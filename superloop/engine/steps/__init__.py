"""Works out each kind of step's time limit, and hands the step to the module that carries it out."""

from superloop.checks.shell import FLAKY_RETRIES
from superloop.engine.calls.invocation import time_limit
from superloop.engine.job.context import JobContext
from superloop.engine.steps import action, agent, agent_result, children, commands, prepare
from superloop.engine.submit.runs import first_job
from superloop.model.ending import Ending
from superloop.model.journal import Step
from superloop.model.run import Job
from superloop.model.settings import Settings
from superloop.workflow.requests import (
    Act,
    Adopt,
    AskAgent,
    Cancel,
    ConfirmResolved,
    Merge,
    Prepare,
    Request,
    RunCommands,
    Start,
    WorkerStep,
)

CHECKOUTS = 4
"""A gate may check the work, two variants of it with older tests, and then run the hidden checks."""


def is_quick(settings: Settings, request: WorkerStep) -> bool:
    """Returns True if the step starts no agent and no command, and so needs no job of its own."""
    if isinstance(request, RunCommands):
        return not (request.commands or (request.final and settings.hidden_check))
    return not isinstance(request, Prepare | AskAgent)


def job_for(settings: Settings, request: WorkerStep) -> Job:
    """Describes the job for a step. Its time limit is the most that the step's commands may take in all."""
    match request:
        case Prepare():
            return first_job(settings)
        case AskAgent():
            return Job(
                step=request.name, role=request.role.name, time_limit=time_limit(settings, request.role)
            )
        case RunCommands():
            tries = max(settings.check_retries, FLAKY_RETRIES) + request.repeats
            commands = len(request.commands) + len(settings.hidden_check)
            count = CHECKOUTS * (len(settings.setup) + commands * tries)
            return Job(step=request.name, role=request.kind, time_limit=settings.check_timeout * count)
        case _:
            return Job(step=request.name, role=request.kind, time_limit=0)


def perform(context: JobContext, request: WorkerStep, step: Step) -> Ending:
    """Makes the step's latest attempt, and sets its result if that finishes."""
    match request:
        case Prepare():
            return prepare.perform(context, step)
        case AskAgent():
            return agent.perform(context, request, step)
        case RunCommands():
            return commands.perform(context, request, step)
        case Act():
            return action.perform(context, request, step)
        case Start():
            return children.start(context, request, step)
        case Cancel():
            return children.cancel(context, request)
        case Adopt():
            return children.adopt(context, request, step)
        case Merge():
            return children.merge(context, request, step)
        case ConfirmResolved():
            return children.confirm_resolved(context, step)


def recover_ending(context: JobContext, request: Request | None, step: Step) -> Ending:
    """Works out how an attempt ended after its job died. Only an agent's call is recovered from disk."""
    if step.attempts[-1].tree:
        return agent_result.conclude(context, request.role if isinstance(request, AskAgent) else None, step)
    return context.cut_short()
