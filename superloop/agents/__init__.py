"""Lists the agent adapters, one per file. Each turns a call into a command line, and output into a reply."""

from superloop.agents import claude, codex, command, gemini
from superloop.agents.adapter import Adapter

ADAPTERS: dict[str, Adapter] = {
    "claude": claude.ADAPTER,
    "gemini": gemini.ADAPTER,
    "codex": codex.ADAPTER,
    "command": command.ADAPTER,
}
