"""Looks at everything that a run needs, and names the mend for what is wrong."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from superloop.agents import ADAPTERS
from superloop.api.session import Session
from superloop.browser import chromium
from superloop.config.forges import ForgeSite
from superloop.config.load import run_settings
from superloop.engine.calls import agent_env, sandbox
from superloop.engine.engine import Engine
from superloop.engine.submit.agent_selection import CLIS, is_in_target, main_agent, named
from superloop.forges import connect
from superloop.model.agent import Agent
from superloop.model.errors import NoRoom, Problem, Unfit
from superloop.model.forge import ForgeFailed, Repository
from superloop.model.settings import AgentSettings
from superloop.model.text import one_line
from superloop.process.environment import ALWAYS, allowed
from superloop.process.sandbox import bubblewrap
from superloop.process.sandbox.trial import require_sandbox
from superloop.services import stack
from superloop.store import needs
from superloop.workspace.git import GitFailed, supported_version

State = Literal["ok", "note", "problem"]


@dataclass(frozen=True)
class Finding:
    subject: str
    state: State
    text: str


def examine(session: Session) -> Iterator[Finding]:
    home, defined, main, wants_sandbox = session.home, [], None, False
    definitions: dict[str, AgentSettings] = {}
    try:
        settings = run_settings(home, session.caller, {})
        defined, main = [named(name, settings.agents) for name in settings.agents], main_agent(settings)
        definitions, wants_sandbox = settings.agents, settings.sandbox
        yield Finding("config", "ok", str(home.config) if home.config.exists() else f"none at {home.config}")
    except Problem as error:
        yield Finding("config", "problem", str(error))
    try:
        with Session(home) as own:  # only on leaving it does a full disk show as the cause
            yield from _services(own.engine)
            yield from _forges(own.engine)
    except Problem as error:
        names_mend = isinstance(error, NoRoom | Unfit)
        mend = "" if names_mend else " Start it, or mend SUPERLOOP_REDIS_URL."
        yield Finding("redis", "problem", f"{error}{mend}")
    try:
        yield Finding("git", "ok", supported_version())
    except GitFailed as error:
        yield Finding("git", "problem", str(error))
    try:
        require_sandbox(session.caller.path)
        yield Finding("sandbox", "ok", bubblewrap.program())
    except Problem as error:
        yield Finding("sandbox", "problem" if wants_sandbox else "note", str(error))
    try:
        yield Finding("browser", "ok", chromium.locate())
    except chromium.NoBrowser as error:
        yield Finding("browser", "note", str(error))
    agents = [*(named(kind, {}) for kind in CLIS), *defined, *filter(None, [main])]
    for agent in {agent.name: agent for agent in agents}.values():
        if agent.command == [agent.kind]:
            yield _cli(agent, definitions.get(agent.name, AgentSettings()), needed=agent is main)
        else:
            yield _program(agent, needed=agent is main)


def _services(engine: Engine) -> Iterator[Finding]:
    needs.require_all(engine.redis, engine.home.node)
    engine.redis.require_writable()
    yield Finding("redis", "ok", engine.redis.shown if engine.config.redis_url else "embedded")
    found = engine.redis.setting("appendonly"), engine.redis.setting("maxmemory-policy")
    if None in found:
        yield Finding("persistence", "note", "The server does not tell. It needs appendonly and noeviction.")
    elif found != ("yes", "noeviction"):
        yield Finding("persistence", "problem", "Set `appendonly yes` and `maxmemory-policy noeviction`.")
    else:
        yield Finding("persistence", "ok", "append-only file, no eviction")

    is_down = stack.is_down(engine)
    for service, command in ("worker", "worker"), ("watchdog", "beat"):
        if is_down:
            yield Finding(
                service, "note", "The stack is down. `superloop up` or `superloop start` starts it."
            )
        elif count := sum(alive.service == service for alive in engine.scanner.alive()):
            yield Finding(service, "ok", f"{count} alive")
        else:
            yield Finding(service, "problem", f"None is alive. Run `superloop up` or `superloop {command}`.")


def _forges(engine: Engine) -> Iterator[Finding]:
    """Tries the tokens of the config's forges only, since one for github.com may be for other tools."""
    for name, settings in engine.config.forges.items():
        try:
            connect(site := ForgeSite(settings), Repository(site=site.url, name="")).require_login()
            yield Finding(name, "ok", f"{site.url} takes the token")
        except ForgeFailed as error:
            yield Finding(name, "problem", str(error))
    for problem in engine.tracking.problems():
        yield Finding("forge", "problem", f"Work waits. {problem}")


def _cli(agent: Agent, definition: AgentSettings, *, needed: bool) -> Finding:
    name, kind, adapter = agent.name, agent.kind, ADAPTERS[agent.kind]
    bad: State = "problem" if needed else "note"
    env = agent_env.for_agent(agent, os.environ, allowed([*ALWAYS, "PATH"]) | definition.env)
    if not shutil.which(kind) or not (version := _output([kind, "--version"], env)):
        return Finding(name, bad, f"Not installed. Run `{adapter.install}`.")
    if definition.sandbox is False:
        version += " (sandbox off)"
    elif fault := sandbox.fault(agent, partial(_stderr_if_failed, env=env), writes=False):
        return Finding(name, bad, f"{version}: {fault}")
    if account := agent_env.billed_to(agent, env):
        return Finding(name, "ok", f"{version}, on {account} (billed by use)")
    if not adapter.login_probe:
        return Finding(
            name, "note", f"{version} cannot tell whether it is logged in. If not, {adapter.login}."
        )
    if _output([kind, *adapter.login_probe], env) is None:
        return Finding(name, bad, f"{version} is not logged in: {adapter.login}.")
    return Finding(name, "ok", f"{version}, logged in")


def _program(agent: Agent, *, needed: bool) -> Finding:
    """Looks for an agent's own command or wrapper. It does not run it, since that might start work."""
    program = agent.command[0]
    if is_in_target(agent):
        return Finding(agent.name, "note", f"{program} is looked for in each run's target.")
    if found := shutil.which(program):
        return Finding(agent.name, "ok", found)
    mend = f"{program} is not found. Check its path, and that it is executable."
    return Finding(agent.name, "problem" if needed else "note", mend)


def _output(argv: list[str], env: dict[str, str]) -> str | None:
    done = _run(argv, env)
    return one_line(done.stdout) if done and not done.returncode else None


def _stderr_if_failed(argv: list[str], env: dict[str, str]) -> str:
    done = _run(argv, env)
    return done.stderr if done and done.returncode else ""


def _run(argv: list[str], env: dict[str, str]) -> subprocess.CompletedProcess[str] | None:
    try:
        return subprocess.run(
            argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=30
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
