"""Tries an agent CLI's own sandbox without calling a model. Where it cannot start, no tool would work."""

from collections.abc import Callable

from superloop.agents import ADAPTERS
from superloop.model.agent import Agent
from superloop.model.text import one_line


def fault(agent: Agent, stderr_if_failed: Callable[[list[str]], str], *, writes: bool) -> str | None:
    """Says why the sandbox cannot start and what to do. `stderr_if_failed` runs a command line.

    A trial that fails for any other reason is passed over, so that the call itself reports that reason.
    """
    sandbox = ADAPTERS[agent.kind].sandbox
    if not sandbox or not (trial := sandbox.trial(agent, writes)):
        return None
    if not (complaint := sandbox.complaint.search(stderr_if_failed([*agent.command, *trial]))):
        return None
    return (
        f"Its own sandbox cannot start here ({one_line(complaint[0])}). Allow unprivileged user namespaces, "
        f"or run it unconfined: put `sandbox = false` under [agents.{agent.name}] in this node's config.toml."
    )
