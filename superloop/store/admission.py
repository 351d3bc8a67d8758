"""Decides whether a run may call an agent now, by the limits that all runs share.

These are the agent's pauses, its limit on parallel calls, and the budgets of the day, batch and family.
"""

from collections.abc import Collection
from typing import Literal

from pydantic import BaseModel, Json

from superloop.model.agent import Agent, Pause
from superloop.model.notice import Notice, NoticeKind
from superloop.model.status import Reason
from superloop.store.connection import PREFIX, Connection, as_argument, given
from superloop.store.lease import Lease, todays_meter

Scope = Literal["daily", "batch", "family"]


class Admission(BaseModel):
    """The index of the agent to call, or why there is none. If no reason is set, every call slot is taken."""

    agent: int | None = None
    waits: int = 0
    pauses: list[Json[Pause]] = []
    spent: Scope | None = None
    reserved: Scope | None = None
    """The calls that are running may use up the rest of this scope's cost cap."""
    what: str = ""
    cap: float = 0


def _pause_keys(agent: Agent, node: str) -> dict[str, str]:
    """Returns each kind of pause's key. A quota is the account's, but a login or program is one node's."""
    return {Reason.USAGE_LIMIT: agent.key, Reason.AGENT_UNAVAILABLE: f"{agent.key}@{node}"}


def _agent_fields(agent: Agent, node: str) -> dict[str, object]:
    return {"key": agent.key, "pauses": [*_pause_keys(agent, node).values()]}


def admit(
    lease: Lease,
    agents: list[Agent],
    daily_calls: int | None,
    daily_cost: float | None,
    family_cost: float | None = None,
    priced: Collection[str] = (),
) -> Admission:
    """A call to one of the `priced` agents, which may report a cost, reserves a part of each cost cap."""
    run, node = lease.run, lease.run.placement.node
    family = {"id": [*run.ancestors, run.id][0], "calls": run.spending.max_calls, "cost": family_cost}

    def fields(agent: Agent) -> dict[str, object]:
        kind = f"{agent.key} {agent.model or ''} {run.job.role}" if agent.name in priced else None
        return given(_agent_fields(agent, node) | {"most": agent.max_parallel, "kind": kind})

    wanted = {
        "family": given(family) if run.parent or run.children else None,
        "meters": lease.meters,
        "cost": run.spending.usage.cost_usd or 0,
        "seconds": run.job.time_limit,
        "daily": given({"calls": daily_calls, "cost": daily_cost}),
        "agents": [*map(fields, agents)],
    }
    return Admission.model_validate_json(lease.script("admit_call", as_argument(wanted)))


def report(
    lease: Lease,
    agent: Agent,
    *,
    worked: bool,
    over: bool,
    pause: Pause | None = None,
    cost: float = 0,
    finished: bool = False,
) -> None:
    """The `cost` of a call that has `finished` is typical, and may lower the estimate for the next."""
    outcome = _agent_fields(agent, lease.run.placement.node)
    outcome |= {"worked": worked, "over": over, "cost": cost, "finished": finished}
    if pause:
        alert = Notice(kind=NoticeKind.AGENT_UNAVAILABLE, about=pause.agent, text=pause.detail)
        outcome["pause"] = {
            "key": _pause_keys(agent, lease.run.placement.node)[pause.reason],
            "value": pause.model_dump(),
            "alert": pause.reason == Reason.AGENT_UNAVAILABLE and alert.model_dump_json(),
        }
    lease.script("end_call", as_argument(outcome))


def expire_pauses(redis: Connection, agents: list[Agent], node: str) -> None:
    redis.script("expire_pauses", *(key for agent in agents for key in _pause_keys(agent, node).values()))


def pauses(redis: Connection) -> list[Pause]:
    found = map(Pause.model_validate_json, redis.command("HVALS", f"{PREFIX}pauses"))
    return sorted(found, key=lambda pause: pause.until)


def spent_today(redis: Connection) -> tuple[int, float]:
    """Returns the calls and the dollars that the daily caps count, by this node's calendar."""
    calls, cost = redis.command("HMGET", f"{PREFIX}{todays_meter()}", "calls", "cost")
    return round(float(calls or 0)), float(cost or 0)
