"""Decides which agent plays each role, and whether this node has it."""

import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from superloop.agents import ADAPTERS
from superloop.config.home import Home
from superloop.config.load import defined_agents
from superloop.model.agent import Agent
from superloop.model.errors import BadInput
from superloop.model.settings import AgentSettings, Settings
from superloop.model.target import Target
from superloop.workflow.definition import Workflow

CLIS = [kind for kind in ADAPTERS if kind != "command"]


def select(
    workflow: Workflow, settings: Settings, path: str, inherited: Sequence[Agent] = ()
) -> tuple[dict[str, Agent], Agent | None]:
    """Returns the agents by role, and the fallback. A child has its parent's as `inherited`."""

    def find(text: str) -> Agent:
        same = (agent for agent in inherited if agent.label.lower() == text.lower() and not agent.is_ad_hoc)
        return next(same, None) or named(text, settings.agents)

    main = find(settings.agent) if settings.agent else main_agent(settings)
    agents = {}
    for role in workflow.roles_in(settings):
        own = None if main.is_ad_hoc else settings.roles.get(role.name.lower())
        chosen = (own and own.agent) or (settings.reviewer if role.reviews else None)
        preferred = [] if main.kind == "command" else [*map(find, role.prefers)]
        installed = (agent for agent in preferred if _is_installed(agent, path))
        agents[role.name] = find(chosen) if chosen else next(installed, main)
    return agents, find(settings.fallback) if settings.fallback else None


def main_agent(settings: Settings) -> Agent:
    if settings.adapter_command and not settings.agent:
        return _command_agent(settings.adapter_command)
    return named(settings.agent or "claude", settings.agents)


def named(text: str, defined: Mapping[str, AgentSettings]) -> Agent:
    """Returns the agent that `text` names: `claude`, `claude:opus`, or a name from the config."""
    typed, _, model = text.partition(":")
    if (name := typed.lower()) not in (known := dict.fromkeys([*CLIS, *defined])):
        raise BadInput(
            f"There is no agent {typed!r}. Choose from: {', '.join(known)}; or use --adapter-command."
        )
    own = defined.get(name, AgentSettings())
    kind = own.kind or (name if name in CLIS else "command")
    if kind not in ADAPTERS or (kind == "command" and not own.command):
        raise BadInput(f"The agent {name} needs a `kind` ({', '.join(CLIS)}) or a `command` in the config.")
    if own.sandbox and not ADAPTERS[kind].sandbox:
        raise BadInput(f"The agent {name} has `sandbox = true`, but no sandbox of its own. Use `wrapper`.")
    return Agent(
        name=name,
        kind=kind,
        model=model or own.model,
        command=[*own.wrapper, *(own.command or [kind])],
        arguments=own.args,
        defined=name in defined,
        **own.model_dump(include={"auth", "max_parallel", "reserve"}),
    )


def available(home: Home) -> list[str]:
    """Lists the agents that this node could call. While the config is broken, only built-in ones count."""
    with suppress(BadInput):
        defined = defined_agents(home)
        return [name for name in dict.fromkeys([*CLIS, *defined]) if _is_installed(named(name, defined))]
    return [*filter(shutil.which, CLIS)]


def has(agent: Agent, names: list[str]) -> bool:
    """Tells whether this node can call `agent`, given the `names` that `available` returned."""
    return is_in_target(agent) or (_is_installed(agent) and (agent.is_ad_hoc or agent.name in names))


def require_installed(agent: Agent, target: Target, path: str) -> None:
    program = agent.command[0]
    if is_in_target(agent):
        if not target.is_url and not shutil.which(Path(str(target), program)):
            raise BadInput(f"The agent {program} is not a program in the target. Give its absolute path.")
    elif not _is_installed(agent, path):
        install = ADAPTERS[agent.kind].install if program == agent.kind else ""
        mend = f"Install it with `{install}`." if install else "Check its path, and that it is executable."
        raise BadInput(f"The agent's program {program!r} was not found. {mend}")


def _command_agent(command: str) -> Agent:
    try:
        words = [os.path.expanduser(word) for word in shlex.split(command)]
    except ValueError as error:
        raise BadInput(f"--adapter-command cannot be split into words: {error}.") from None
    return Agent(name=Path(words[0]).name, kind="command", command=words)


def is_in_target(agent: Agent) -> bool:
    return "/" in agent.command[0] and not os.path.isabs(agent.command[0])


def _is_installed(agent: Agent, path: str | None = None) -> bool:
    return shutil.which(agent.command[0], path=path) is not None
