"""One adapter a file. Each turns a call into a command line, and its output into a reply."""

from superloop.agents import claude, command
from superloop.agents.adapter import Adapter

ADAPTERS: dict[str, Adapter] = {
    "claude": claude.ADAPTER,
    "command": command.ADAPTER,
}
