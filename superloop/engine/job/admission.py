"""Decides whether a run may call an agent now, and which one, by the run's budgets and the shared limits."""

from contextlib import suppress

from superloop.agents import ADAPTERS
from superloop.config.load import node_config
from superloop.engine.job import finish
from superloop.engine.job.context import JobContext
from superloop.model.agent import Agent
from superloop.model.durations import deadline_time
from superloop.model.errors import BadInput
from superloop.model.journal import Step
from superloop.model.run import Run
from superloop.model.status import STRIKES, Reason
from superloop.model.wait import Wait
from superloop.store import admission
from superloop.store.admission import Admission
from superloop.workflow.requests import AskAgent

COST_CAPS = {"daily": "the daily-cost", "batch": "its batch's max-cost", "family": "the --max-cost"}


def admit(context: JobContext, request: AskAgent, step: Step) -> Agent | None:
    """Returns the agent to call, or None if the run has been blocked instead."""
    run, lease, config = context.run, context.lease, context.engine.config
    now = context.now()  # read later, a pause that has just ended would be taken for another run's probe
    root = _share_budget(context) if run.parent else run
    if spent := _calls_spent(root) or root.overspent(now):
        finish.block(lease, _on_behalf(run, root, spent))
        return None
    agents = [run.agents[request.role.name], *filter(None, [run.fallback])]
    if step.tally.strikes == STRIKES - 1:
        agents.reverse()
    with suppress(BadInput):  # a cap that has been raised holds at once
        config = node_config(context.engine.home)
    caps = config.daily_calls, config.daily_cost, root.settings.max_cost
    priced = [each.name for each in agents if ADAPTERS[each.kind].reports_cost or each.kind == "command"]
    reply = context.with_redis(lambda: admission.admit(lease, agents, *caps, priced))
    if reply.agent is None:
        if reply.spent == "family":
            finish.block(lease, _on_behalf(run, root, _family_spent(root, reply)))
        else:
            finish.block(lease, _wait(run, agents[0], reply, now))
        return None
    step.tally = step.tally.model_copy(update={"waits": reply.waits})  # the backoff is the agent's
    return agents[reply.agent]


def _share_budget(context: JobContext) -> Run:
    """Gives a child what is left of the budget of the run that a person started, and returns that run."""
    run = context.run
    root = context.with_redis(lambda: context.engine.runs.get(run.ancestors[0]))
    run.spending.max_calls, run.spending.deadline_at = root.spending.max_calls, root.spending.deadline_at
    others = (root.usage.cost_usd or 0) - (run.usage.cost_usd or 0)
    if (cap := root.settings.max_cost) and cap > others:
        run.settings = run.settings.model_copy(update={"max_cost": cap - others})
    return root


def _on_behalf(run: Run, root: Run, spent: Wait) -> Wait:
    return spent.model_copy(update={"about": root.id}) if run.parent else spent


def _calls_spent(run: Run) -> Wait | None:
    return _out_of_calls(run) if run.usage.calls >= run.spending.max_calls else None


def _out_of_calls(run: Run) -> Wait:
    detail = f"It has made its {run.spending.max_calls} agent calls (--max-calls)."
    return Wait(reason=Reason.BUDGET_SPENT, detail=detail, option="max_calls")


def _family_spent(root: Run, refusal: Admission) -> Wait:
    if refusal.what == "calls":
        return _out_of_calls(root)
    detail = f"It has spent its ${refusal.cap:.2f} (--max-cost)."
    return Wait(reason=Reason.BUDGET_SPENT, detail=detail, option="max_cost")


def _wait(run: Run, agent: Agent, refusal: Admission, now: float) -> Wait:
    if refusal.spent == "batch":
        batch = run.paying_batch
        detail = f"Its batch has reached its max-{refusal.what} of {refusal.cap:g}."
        mend = f"`superloop continue --batch {batch} --max-{refusal.what} N` raises it."
        return Wait(reason=Reason.BUDGET_SPENT, detail=f"{detail} {mend}")
    # The run is woken as soon as there is a place, or a probe has worked. This is in case that never comes.
    until = now + run.settings.probe_every
    reason: str = Reason.AGENT_BUSY
    detail = f"{agent.name} is at its max-parallel of {agent.max_parallel}."
    if refusal.spent:
        reason, detail = Reason.DAILY_CAP, f"Today's cap is reached: daily-{refusal.what} = {refusal.cap:g}."
        until = deadline_time("00:00", now, None) or until
    elif refusal.reserved:
        cap = f"{COST_CAPS[refusal.reserved]} of ${refusal.cap:.2f}"
        detail = f"It waits for running calls to end, because they may use up {cap}."
    elif pause := min(refusal.pauses, key=lambda pause: pause.until, default=None):
        reason, detail = pause.reason, pause.detail
        if pause.until > now:
            until = pause.until
    return Wait(reason=reason, detail=detail, until=min(until, run.spending.deadline_at or until))
