"""Adds to a checkout's sandbox what one agent call needs: its program, its login and its vendor's hosts."""

import os
import re
from dataclasses import replace
from pathlib import Path

from superloop.agents import ADAPTERS
from superloop.agents.adapter import Needs
from superloop.model.agent import Call
from superloop.model.run import Run
from superloop.process.command import ExecEnv, Transcript
from superloop.process.environment import allowed
from superloop.process.sandbox import toolchains
from superloop.process.sandbox.profile import Sandbox
from superloop.workspace import confinement

BASE_URL = re.compile(r"""(?im)^[^#\n]*?base_url"?\s*[=:]\s*["']?(https?://[^\s"']+)""")
"""Finds a gateway in a CLI's variables or settings."""


def of_call(
    run: Run, call: Call, exec_env: ExecEnv, transcript: Transcript, conversation: Path | None
) -> ExecEnv:
    """`conversation` is the folder in which the CLI keeps what it needs to resume."""
    if not exec_env.sandbox:
        return exec_env
    sandbox, env = exec_env.sandbox, dict(exec_env.env)
    if not call.writes:
        sandbox, env = _read_only(run, sandbox, env)
    named = [word for word in [*call.agent.command, *call.agent.arguments] if os.path.isabs(word)]
    programs = toolchains.of_programs(filter(os.path.isfile, named), confinement.private_folders(run))
    folder = run.placement.run_dir
    evidence = [folder / "artifacts", *folder.glob("transcripts/*/command-*/outbox")]
    sandbox = sandbox.reading(*programs, *evidence, transcript.stdin, call.schema_file)
    sandbox = sandbox.writing(transcript.outbox)
    hosts: tuple[str, ...] = ()
    if needs := ADAPTERS[call.agent.kind].needs:
        sandbox, hosts = _with_config(sandbox, needs, env, conversation), _hosts(needs, env)
    settings = [
        *(f"{name}={value}" for name, value in env.items()),
        *map(os.fsdecode, sandbox.files.values()),
    ]
    network = sandbox.network.reaching(hosts, BASE_URL.findall("\n".join(settings)))
    return replace(exec_env, env=env, sandbox=replace(sandbox, network=network))


def _read_only(run: Run, sandbox: Sandbox, env: dict[str, str]) -> tuple[Sandbox, dict[str, str]]:
    """A reviewer runs nothing that the author could have planted, in the private home or on the PATH."""
    tools = confinement.of_tools(run)
    sandbox = replace(sandbox.reading(*sandbox.write), write=tools.write, stand_ins=tools.stand_ins)
    planted = {"VIRTUAL_ENV", "PYTHONPATH", *confinement.CACHES}
    return sandbox, {name: value for name, value in env.items() if name not in planted} | {
        "PATH": run.placement.path
    }


def _with_config(sandbox: Sandbox, needs: Needs, env: dict[str, str], conversation: Path | None) -> Sandbox:
    """Gives the CLI a config folder in memory, so that nothing written there is ever run again."""
    folder = Path.home() / needs.folder
    if needs.variable_names_home:
        folder = Path.home() / env.get(needs.variable, "") / needs.folder
    else:
        folder = Path.home() / env.setdefault(needs.variable, str(folder))
    copies = {
        folder / Path(name).name: edit((folder / name).read_bytes())
        for name, edit in needs.copied.items()
        if (folder / name).is_file()
    }
    read = [path for pattern in needs.read for path in folder.glob(pattern)]
    read += [Path(value) for value in allowed(needs.files, env).values() if os.path.isabs(value)]
    sandbox = sandbox.standing_in({folder: None, folder / needs.conversations: conversation})
    return replace(sandbox.reading(*read), files=copies)


def _hosts(needs: Needs, env: dict[str, str]) -> tuple[str, ...]:
    clouds = (
        host.format(env[name]) for name, hosts in needs.cloud_hosts.items() if name in env for host in hosts
    )
    return (*needs.hosts, *clouds)
