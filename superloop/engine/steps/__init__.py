"""The kinds of step: what each costs in time, and how each is carried out."""

from superloop.engine.flow import AskAgent, Prepare, Request, RunChecks
from superloop.engine.hold import Hold
from superloop.engine.steps import agent, checks, prepare
from superloop.model.ending import Ending
from superloop.model.journal import Step
from superloop.model.run import Job, Run
from superloop.model.settings import Settings


def first_job(settings: Settings) -> Job:
    return Job(step=Prepare().name, role="prepare", time_limit=settings.check_timeout * len(settings.setup))


def job_for(run: Run, request: Request) -> Job:
    """Its time limit is the most that the supervisor would allow its commands in all."""
    settings = run.settings
    match request:
        case Prepare():
            return first_job(settings)
        case AskAgent():
            return Job(step=request.name, role=request.role.name, time_limit=settings.call_timeout)
        case RunChecks():
            commands = len(settings.setup) + len(request.commands) * (settings.check_retries + 1) + 1
            role = "baseline" if request.at_base else "gate"
            return Job(step=request.name, role=role, time_limit=settings.check_timeout * commands)


def spent_budget(hold: Hold, request: Request) -> str | None:
    run = hold.run
    if isinstance(request, AskAgent) and run.usage.calls >= run.max_calls:
        return f"It has made its {run.max_calls} agent calls (--max-calls)."
    return None


def perform(hold: Hold, request: Request, step: Step) -> Ending:
    """Makes the step's latest attempt, and sets its result if that finishes."""
    match request:
        case Prepare():
            return prepare.perform(hold, step)
        case AskAgent():
            return agent.perform(hold, request, step)
        case RunChecks():
            return checks.perform(hold, request, step)


def salvage(hold: Hold, request: Request | None, step: Step) -> Ending:
    """How an attempt ended whose job died. Only an agent's call is worth picking up from disk."""
    if step.attempts[-1].agent:
        return agent.conclude(hold, request.role if isinstance(request, AskAgent) else None, step)
    return checks.cut_short(hold)
