"""Starts an agent's program for one call, and reads its output. Jobs and `superloop result` use it."""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from superloop.agents import ADAPTERS, result_file
from superloop.agents.adapter import Adapter
from superloop.config.home import Home
from superloop.config.load import defined_agents
from superloop.engine.calls import agent_env, confinement, sandbox
from superloop.model.agent import Agent, Call, Output, Reply
from superloop.model.ending import AttemptAborted, Cause, Exit
from superloop.model.errors import BadInput
from superloop.model.run import Run
from superloop.model.secrets import Secret, hidden, in_order, secrets_in
from superloop.model.settings import AgentSettings, Settings
from superloop.process import command as supervised
from superloop.process.command import ExecEnv, Transcript
from superloop.process.disk import remove_links
from superloop.process.variables import of_run
from superloop.workflow.role import Role
from superloop.workspace import known_secrets

ANSWER_BYTES = 256_000
TRIAL_SECONDS = 30


def time_limit(settings: Settings, role: Role[Any]) -> float:
    own = settings.roles.get(role.name.lower())
    return (own and own.call_timeout) or settings.call_timeout or role.time_limit


def schema_of(role: Role[Any]) -> str | None:
    if not issubclass(role.answer, BaseModel):
        return None
    return json.dumps(role.answer.model_json_schema(), separators=(",", ":"))


@dataclass(frozen=True)
class Invocation:
    """One call to `agent`, whose prompt and output are files in `folder`."""

    home: Home
    run: Run
    agent: Agent
    folder: Path

    @property
    def adapter(self) -> Adapter:
        return ADAPTERS[self.agent.kind]

    @property
    def schema_file(self) -> Path:
        return self.folder / "schema.json"

    @property
    def result_path(self) -> Path:
        return (self.transcript.outbox if self.run.settings.sandbox else self.folder) / "result.json"

    @cached_property
    def transcript(self) -> Transcript:
        return Transcript(self.folder, in_order([*known_secrets.of_run(self.run), *self.own_secrets]))

    @property
    def own_secrets(self) -> list[Secret]:
        """The secrets among the variables that the agent is given, such as its API key."""
        given = of_run(self.run)
        with suppress(AttemptAborted):  # a finished call can be read even while the config is broken
            given |= self._definition.env
        return secrets_in(agent_env.for_agent(self.agent, os.environ, given))

    def environment(
        self,
        of_checks: ExecEnv,
        call: Call,
        *,
        step: str,
        role: str,
        attempt: int,
        conversation: Path | None = None,
    ) -> ExecEnv:
        """Adds the variables that an agent gets and a check does not, and what it needs in the sandbox."""
        protocol = {
            "SUPERLOOP_STEP": step,
            "SUPERLOOP_ROLE": role,
            "SUPERLOOP_ATTEMPT": str(attempt),
            "SUPERLOOP_PROMPT_FILE": str(self.transcript.stdin),
            "SUPERLOOP_RESULT_FILE": str(self.result_path),
        }
        if call.schema:
            protocol["SUPERLOOP_SCHEMA_FILE"] = str(self.schema_file)
        given = {**of_checks.env, **self.adapter.sets, **self._definition.env, **protocol}
        own = replace(of_checks, env=agent_env.for_agent(self.agent, os.environ, given))
        return confinement.of_call(self.run, call, own, self.transcript, conversation)

    def credential(self, env: Mapping[str, str]) -> str | None:
        """Says what the call will be billed to, unless the agent has no credential that we know of."""
        if not (keys := self.adapter.keys):
            return None
        if account := agent_env.billed_to(self.agent, env):
            return account
        if self.agent.auth == "api-key":
            raise AttemptAborted(
                Cause.UNAVAILABLE, f'{self.agent.label} has auth = "api-key", but {keys[0]} is not set.'
            )
        return "its own login"

    @property
    def uses_sandbox(self) -> bool:
        """True if the CLI is to use its own sandbox. In superloop's it has no need of that."""
        return self._definition.sandbox is not False and not self.run.settings.sandbox

    def require_sandbox(self, call: Call, exec_env: ExecEnv, should_stop: Callable[[], bool]) -> None:
        """Ends the attempt before anything is paid for, if the call needs a sandbox that cannot start."""
        trial = replace(self.transcript, folder=self.folder / "sandbox")

        def stderr_if_failed(argv: list[str]) -> str:
            trial.begin()
            ended = supervised.run(argv, exec_env, trial, TRIAL_SECONDS, should_stop)
            return trial.tail(trial.stderr, 8000) if ended.code else ""

        is_needed = call.tools and call.sandbox
        if is_needed and (fault := sandbox.fault(self.agent, stderr_if_failed, writes=call.writes)):
            raise AttemptAborted(Cause.UNAVAILABLE, f"{self.agent.label}: {fault}")

    def begin(self, call: Call, prompt: str) -> None:
        self.transcript.begin(self.adapter.prompt(prompt))
        self.result_path.parent.mkdir(exist_ok=True)
        self.result_path.unlink(missing_ok=True)
        if call.schema:
            self.schema_file.write_text(call.schema)

    def execute(self, call: Call, exec_env: ExecEnv, seconds: float, should_stop: Callable[[], bool]) -> Exit:
        argv = [*self.agent.command, *self.adapter.argv(call)]
        return supervised.run(argv, exec_env, self.transcript, seconds, should_stop)

    def output(self, exit_status: Exit, now: float) -> Output:
        transcript = self.transcript
        return Output(
            lambda: (
                () if exit_status.how == "flooded" else transcript.lines(transcript.stdout).read(to_end=True)
            ),
            transcript.tail(transcript.stdout, ANSWER_BYTES),
            transcript.tail(transcript.stderr, 8000),
            exit_status,
            now,
            self._result_text(),
        )

    def reply(self, output: Output) -> Reply:
        """Reads the reply, and masks it again: a CLI that streams its answer may split a secret in two."""
        reply = self.adapter.reply(output)
        return replace(reply, text=hidden(reply.text, self.transcript.secrets))

    def mask_on_disk(self) -> None:
        self.transcript.mask_on_disk(self.result_path)

    def _result_text(self) -> str | None:
        remove_links(self.transcript.outbox)
        if not self.result_path.is_file():
            return None
        with self.result_path.open("rb") as stream:
            text = stream.read(result_file.MOST_BYTES + 1).decode(errors="replace")
        # Masking could shorten a file that is too long, which would then pass for a damaged one.
        return text if len(text.encode()) > result_file.MOST_BYTES else self.transcript.masked(text)

    @cached_property
    def _definition(self) -> AgentSettings:
        """Reads the agent's table in this node's config, for its `env` and its `sandbox`.

        Neither is stored with the run: the one may be secret, and the other differs between nodes.
        """
        try:
            defined = {} if self.agent.is_ad_hoc else defined_agents(self.home, self.run.settings.config)
        except BadInput as error:
            if self.agent.defined:
                detail = f"{self.agent.label} cannot be started: {error}"
                raise AttemptAborted(Cause.UNAVAILABLE, detail) from None
            defined = {}
        return defined.get(self.agent.name, AgentSettings())
