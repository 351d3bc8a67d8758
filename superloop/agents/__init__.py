"""Lists the agent adapters, one per file. Each turns a call into a command line, and output into a reply."""

from superloop.agents import claude, codex, command, gemini
from superloop.agents.adapter import Adapter
from superloop.model.agent import Agent

ADAPTERS: dict[str, Adapter] = {
    "claude": claude.ADAPTER,
    "gemini": gemini.ADAPTER,
    "codex": codex.ADAPTER,
    "command": command.ADAPTER,
}


def without_withheld_keys(agent: Agent, env: dict[str, str]) -> dict[str, str]:
    """Removes the API keys of an agent on a subscription, because a key would be billed instead."""
    withheld = ADAPTERS[agent.kind].keys if agent.auth == "subscription" else ()
    return {name: value for name, value in env.items() if name not in withheld}
