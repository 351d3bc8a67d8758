"""Decides which variables an agent gets, and which of them it is billed through."""

from collections.abc import Mapping

from superloop.agents import ADAPTERS
from superloop.model.agent import Agent
from superloop.process.environment import allowed

ON = ("1", "true", "yes", "on")


def for_agent(agent: Agent, workers: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """Returns the `given` variables, and those of the worker's that the agent's CLI needs.

    An agent on a subscription gets no API key and no cloud's switch, because that would be billed instead.
    """
    adapter = ADAPTERS[agent.kind]
    withheld = (*adapter.keys, *adapter.clouds) if agent.auth == "subscription" else ()
    offered = {**allowed(adapter.inherits, workers), **given}
    env = {name: value for name, value in offered.items() if name not in withheld}
    of_clouds = (pattern for switch in _switches_on(agent, env) for pattern in adapter.clouds[switch])
    return allowed(of_clouds, workers) | env


def billed_to(agent: Agent, env: Mapping[str, str]) -> str | None:
    """Names the cloud account or the API key that a call would be billed to, if there is one."""
    clouds = (f"the cloud account that {switch} selects" for switch in _switches_on(agent, env))
    keys = (f"the API key in {key}" for key in ADAPTERS[agent.kind].keys if env.get(key))
    return next(clouds, None) or next(keys, None)


def _switches_on(agent: Agent, env: Mapping[str, str]) -> list[str]:
    return [switch for switch in ADAPTERS[agent.kind].clouds if env.get(switch, "").strip().lower() in ON]
