"""The kinds of step: what each costs in time, and how each is carried out."""

from typing import Any

from superloop.engine.hold import Hold
from superloop.engine.moves import Act, AskAgent, Prepare, Request, RunCommands
from superloop.engine.steps import act, agent, checks, prepare
from superloop.model.ending import Ending
from superloop.model.journal import Step
from superloop.model.role import Role
from superloop.model.run import Job, Run
from superloop.model.settings import Settings


def first_job(settings: Settings) -> Job:
    return Job(step=Prepare().name, role="prepare", time_limit=settings.check_timeout * len(settings.setup))


def time_limit(settings: Settings, role: Role[Any]) -> float:
    own = settings.roles.get(role.name.lower())
    return (own and own.call_timeout) or settings.call_timeout or role.time_limit


def job_for(run: Run, request: Request) -> Job:
    """Its time limit is the most that the supervisor would allow its commands in all."""
    settings = run.settings
    match request:
        case Prepare():
            return first_job(settings)
        case AskAgent():
            return Job(
                step=request.name, role=request.role.name, time_limit=time_limit(settings, request.role)
            )
        case RunCommands():
            tries = settings.check_retries + request.repeats
            commands = 2 * (len(settings.setup) + len(request.commands) * tries)  # a gate may look twice
            return Job(step=request.name, role=request.purpose, time_limit=settings.check_timeout * commands)
        case Act():
            return Job(step=request.name, role="action", time_limit=0)


def perform(hold: Hold, request: Request, step: Step) -> Ending:
    """Makes the step's latest attempt, and sets its result if that finishes."""
    match request:
        case Prepare():
            return prepare.perform(hold, step)
        case AskAgent():
            return agent.perform(hold, request, step)
        case RunCommands():
            return checks.perform(hold, request, step)
        case Act():
            return act.perform(hold, request, step)


def salvage(hold: Hold, request: Request | None, step: Step) -> Ending:
    """How an attempt ended whose job died. Only an agent's call is worth picking up from disk."""
    if step.attempts[-1].tree:
        return agent.conclude(hold, request.role if isinstance(request, AskAgent) else None, step)
    return checks.cut_short(hold)
