"""Decides which agent plays each role, and makes sure that it is installed."""

import os
import shlex
import shutil
from pathlib import Path

from superloop.agents import ADAPTERS
from superloop.engine.flow import Workflow
from superloop.model.agent import Agent
from superloop.model.errors import BadInput
from superloop.model.run import Target
from superloop.model.settings import Settings

CLIS = [kind for kind in ADAPTERS if kind != "command"]


def cast(workflow: Workflow, settings: Settings, target: Target) -> tuple[dict[str, Agent], Agent | None]:
    """Returns the agents by role, and the fallback."""
    command = _command_agent(settings.adapter_command) if settings.adapter_command else None
    main = named(settings.agent) if settings.agent else command or named("claude")
    fallback = named(settings.fallback) if settings.fallback else None
    agents = {}
    for role in workflow.roles:
        own = settings.roles.get(role.name.lower())
        chosen = (own and own.agent) or (settings.reviewer if role.reviews else None)
        installed = next(filter(shutil.which, () if main.kind == "command" else role.prefers), None)
        agents[role.name] = named(name) if (name := chosen or installed) else main
    for agent in filter(None, [*agents.values(), fallback]):
        _require_installed(agent, target)
    return agents, fallback


def named(text: str) -> Agent:
    """`claude`, or `claude:opus`."""
    name, _, model = text.partition(":")
    if (kind := name.lower()) not in CLIS:
        raise BadInput(
            f"There is no agent {name!r}. Choose from: {', '.join(CLIS)}; or use --adapter-command."
        )
    return Agent(name=kind, kind=kind, model=model or None, command=[kind])


def _command_agent(command: str) -> Agent:
    try:
        words = [os.path.expanduser(word) for word in shlex.split(command)]
    except ValueError as error:
        raise BadInput(f"--adapter-command cannot be split into words: {error}.") from None
    return Agent(name=Path(words[0]).name, kind="command", command=words)


def _require_installed(agent: Agent, target: Target) -> None:
    program = agent.command[0]
    if "/" in program and not os.path.isabs(program):
        if not target.is_url and not shutil.which(Path(str(target), program)):
            raise BadInput(f"The agent {program} is not a program in the target. Give its absolute path.")
    elif not shutil.which(program):
        install = ADAPTERS[agent.kind].install
        mend = f"Install it with `{install}`." if install else "Check its path, and that it is executable."
        raise BadInput(f"The agent's program {program!r} was not found. {mend}")
