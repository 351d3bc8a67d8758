"""What an agent is started with: its conversation, its environment and its credential."""

import json
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from superloop.agents import ADAPTERS, without_withheld_keys
from superloop.config.home import Home
from superloop.config.load import defined_agents
from superloop.engine.hold import Hold
from superloop.engine.shell import site_of
from superloop.engine.steps import relay
from superloop.model.agent import Agent, Call, Conversation
from superloop.model.ending import Cause, Ended
from superloop.model.errors import BadInput
from superloop.model.journal import Step
from superloop.model.role import Role
from superloop.model.run import Run
from superloop.process.command import Site, Transcript
from superloop.process.environment import allowed, secrets_in


def transcript_of(hold: Hold, step: Step, agent: Agent) -> Transcript:
    own = {}
    with suppress(Ended):
        own = own_variables(hold.engine.home, hold.run, agent)
    return Transcript(hold.run.transcript_of(step), secrets_of(hold.run, agent, own))


def secrets_of(run: Run, agent: Agent, own: dict[str, str]) -> Sequence[str]:
    return secrets_in(allowed([*ADAPTERS[agent.kind].inherits, *run.settings.pass_env]) | own)


def call_of(hold: Hold, agent: Agent, role: Role[Any], step: Step) -> Call:
    run = hold.run
    resume = step.conversation is not None and step.conversation.agent == agent.label
    if not resume or step.conversation is None:
        step.conversation = Conversation(agent=agent.label, id=str(uuid.uuid4()))
    return Call(
        agent,
        role.writes,
        step.conversation.id,
        resume,
        schema=json.dumps(role.answer.model_json_schema()) if issubclass(role.answer, BaseModel) else None,
        schema_file=run.transcript_of(step) / "schema.json",
        writable=(hold.workspace.history, relay.inbox_of(hold, step).file.parent),
        tools=role.tools,
        budget=run.settings.max_cost and run.settings.max_cost - (run.usage.cost_usd or 0),
    )


def site_for(hold: Hold, step: Step, call: Call, transcript: Transcript) -> Site:
    site = site_of(hold.run, hold.run.workspace, hold.workspace.folder / "venv", hold.mark)
    site.cwd.mkdir(parents=True, exist_ok=True)  # an earlier call may have removed it
    own, attempt = own_variables(hold.engine.home, hold.run, call.agent), step.attempts[-1].number
    site = equipped(site, call, transcript, own, step=step.name, role=step.role, attempt=attempt)
    return replace(site, env={**site.env, **relay.opened(hold, step, site.env["PATH"])})


def equipped(
    site: Site, call: Call, transcript: Transcript, own: dict[str, str], *, step: str, role: str, attempt: int
) -> Site:
    """With the variables that an agent gets and a check does not."""
    agent, adapter = call.agent, ADAPTERS[call.agent.kind]
    protocol = {
        "SUPERLOOP_STEP": step,
        "SUPERLOOP_ROLE": role,
        "SUPERLOOP_ATTEMPT": str(attempt),
        "SUPERLOOP_PROMPT_FILE": str(transcript.stdin),
        **({"SUPERLOOP_SCHEMA_FILE": str(call.schema_file)} if call.schema else {}),
    }
    env = {**allowed(adapter.inherits), **site.env, **adapter.sets, **own, **protocol}
    return replace(site, env=without_withheld_keys(agent, env))


def credential(agent: Agent, site: Site) -> str | None:
    """What the call will be billed to. None for an agent that has no credential that we know of."""
    keys = ADAPTERS[agent.kind].keys
    key = next((key for key in keys if site.env.get(key)), None)
    if keys and not key and agent.auth == "api-key":
        raise Ended(Cause.UNAVAILABLE, f'{agent.label} has auth = "api-key", but {keys[0]} is not set.')
    return f"the API key in {key}" if key else "its own login" if keys else None


def own_variables(home: Home, run: Run, agent: Agent) -> dict[str, str]:
    try:
        defined = defined_agents(home, run.settings.config) if agent.defined else {}
    except BadInput as error:
        raise Ended(Cause.UNAVAILABLE, f"{agent.label} cannot be started: {error}") from None
    return defined[agent.name].env if agent.name in defined else {}
