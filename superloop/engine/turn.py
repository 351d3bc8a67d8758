"""Whether a run may call an agent now, and which: its own budgets first, then what all runs share."""

from contextlib import suppress

from superloop.config.load import node_config
from superloop.engine import finish
from superloop.engine.hold import Hold
from superloop.engine.moves import AskAgent
from superloop.engine.policy import STRIKES
from superloop.model.agent import Agent
from superloop.model.durations import falls_at
from superloop.model.errors import BadInput
from superloop.model.journal import Step
from superloop.model.status import Reason
from superloop.store import turns
from superloop.store.turns import Turn


def take(hold: Hold, request: AskAgent, step: Step) -> Agent | None:
    """None if the run has been blocked instead."""
    run, config = hold.run, hold.engine.config
    calls = f"It has made its {run.max_calls} agent calls (--max-calls)."
    if spent := calls if run.usage.calls >= run.max_calls else run.cut_off(hold.now()):
        finish.block(hold, Reason.BUDGET_SPENT, spent)
        return None
    agents = [run.agents[request.role.name], *([run.fallback] if run.fallback else [])]
    if step.tally.strikes == STRIKES - 1:
        agents.reverse()
    with suppress(BadInput):  # a cap that has been raised holds at once
        config = node_config(hold.engine.home)
    turn = hold.patiently(lambda: turns.take(hold.lease, agents, config.daily_calls, config.daily_cost))
    if turn.agent is None:
        _wait(hold, agents[0], turn)
        return None
    step.tally = step.tally.model_copy(update={"waits": turn.waits})  # the backoff is the agent's
    return agents[turn.agent]


def _wait(hold: Hold, agent: Agent, turn: Turn) -> None:
    run, now = hold.run, hold.now()
    if turn.spent == "batch":
        detail = f"Its batch has reached its max-{turn.what} of {turn.cap:g}."
        mend = f"`superloop continue --batch {run.batch} --max-{turn.what} N` raises it."
        finish.block(hold, Reason.BUDGET_SPENT, f"{detail} {mend}")
        return
    # It is woken as soon as there is a place, or a probe has worked. This is in case that never comes.
    until = now + run.settings.probe_every
    if turn.spent:
        reason, detail = Reason.DAILY_CAP, f"Today's cap is reached: daily-{turn.what} = {turn.cap:g}."
        until = falls_at("00:00", now, None) or until
    elif pause := min(turn.pauses, key=lambda pause: pause.until, default=None):
        reason, detail, until = pause.reason, pause.detail, pause.until if pause.until > now else until
    else:
        reason, detail = Reason.AGENT_BUSY, f"{agent.name} is at its max-parallel of {agent.max_parallel}."
    finish.block(hold, reason, detail, min(until, run.deadline_at or until))
