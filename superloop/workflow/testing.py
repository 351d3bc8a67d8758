"""Runs a workflow to its end on scripted answers, with no Redis, Celery or git.

Prompts are rendered, answers validated, commands run and evidence derived as on the stack. A commit is a
dict of the files. Guarded files, single tests, hidden checks, `--setup`, repeats, time limits and resume
prompts are left out.
"""

import hashlib
import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import BaseModel, JsonValue

from superloop.model.agent import Agent
from superloop.model.checks import CheckReport, CheckResult
from superloop.model.ending import Cause, Ending
from superloop.model.journal import Attempt, Journal, Step, StepKind
from superloop.model.run import Job, Run
from superloop.model.run_parts import Placement, Spending, Work
from superloop.model.settings import Settings
from superloop.model.status import STRIKES, Reason
from superloop.model.target import Target
from superloop.workflow.definition import Replay, Workflow
from superloop.workflow.prompts import templates
from superloop.workflow.requests import (
    Act,
    AskAgent,
    AskPerson,
    Fail,
    Outcome,
    Request,
    RunCommands,
    Strike,
    open_step,
)
from superloop.workflow.role import Role

Files = dict[str, bytes]


@dataclass(frozen=True)
class AgentCall:
    """What the scripted agent is given. It may change the files in `folder`."""

    step: str
    role: Role[Any]
    prompt: str
    folder: Path


class FakeWorkdir:
    """A `Workdir` whose history is kept in memory."""

    today = date(2030, 1, 1)

    def __init__(self, folder: Path, artifacts: Path) -> None:
        self.folder, self.artifacts = folder, artifacts
        self.commits: dict[str, Files] = {}

    def write(self, file: Path, data: bytes) -> int:
        file.parent.mkdir(parents=True, exist_ok=True)
        return file.write_bytes(data)

    def files_at(self, commit: str) -> list[str]:
        return sorted(self.commits[commit])

    def changed_since(self, commit: str) -> list[str]:
        then, now = self.commits[commit], self.commits[self.commit()]
        return sorted(name for name in {*then, *now} if then.get(name) != now.get(name))

    def patch_since(self, commit: str, files: Sequence[str]) -> bytes:
        return "\n".join(files).encode()

    def put_back(self, commit: str, files: Sequence[str]) -> bool:
        self.check_out(self.folder, self.commit(), commit, files)
        return True

    def commit(self) -> str:
        found = (file for file in sorted(self.folder.rglob("*")) if file.is_file())
        files = {str(file.relative_to(self.folder)): file.read_bytes() for file in found}
        name = hashlib.sha1(repr(files).encode()).hexdigest()
        self.commits[name] = files
        return name

    def check_out(self, folder: Path, commit: str, overlay_from: str, overlay: Sequence[str]) -> None:
        files = {name: data for name, data in self.commits[commit].items() if name not in overlay}
        files |= {name: data for name, data in self.commits[overlay_from].items() if name in overlay}
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for name, data in files.items():
            self.write(folder / name, data)


class Simulation:
    """One run of a workflow, in a new folder inside `home`.

    `agent` returns each call's answer. `choices` holds a person's choice and any note, by step. `shell` may
    put another command in place of one that a step asks for.
    """

    def __init__(
        self,
        home: Path,
        goal: str,
        agent: Callable[[AgentCall], JsonValue],
        *,
        files: Mapping[str, str] | None = None,
        choices: Mapping[str, str] | None = None,
        shell: Callable[[RunCommands, str], str] = lambda request, command: command,
        **settings: object,
    ) -> None:
        home = Path(tempfile.mkdtemp(dir=home))
        self._agent, self._choices, self._shell, self._checkout = (
            agent,
            choices or {},
            shell,
            home / "checkout",
        )
        self.workdir = FakeWorkdir(home / "work", home / "run" / "artifacts")
        self.workdir.folder.mkdir(parents=True)
        for name, text in (files or {}).items():
            self.workdir.write(self.workdir.folder / name, text.encode())
        base = self.workdir.commit()
        self.journal: Journal = {}
        self.calls: list[AgentCall] = []
        self.run = Run(
            id="run",
            goal=goal,
            settings=Settings.model_validate(settings),
            target=Target(location=str(self.workdir.folder)),
            agents={},
            job=Job(step="prepare", role="prepare", time_limit=0),
            created_at=0,
            placement=Placement(node="node", path="", run_dir=home / "run", workspace=self.workdir.folder),
            work=Work(origin=base, base=base, commit=base),
            spending=Spending(max_calls=0),
        )

    def play(self, workflow: Workflow, version: int | None = None) -> Replay:
        """Runs the workflow to its end and returns the last replay. Raises where the engine would block.

        With `version`, a new run follows that earlier version of the workflow.
        """
        if not self.journal:
            self.run.workflow_version = version or workflow.version
        while True:
            replay = workflow.replay(self.run, self.journal)
            instruction = replay.instruction
            if isinstance(instruction, Outcome):
                return replay
            if not isinstance(instruction, Strike):
                self._perform(workflow, instruction)
            elif len(self.journal[instruction.steps[0]].attempts) >= STRIKES:
                return Replay(Fail(Reason.THREE_STRIKES, instruction.why), replay.view)
            else:
                for name in instruction.steps:
                    self.journal[name].reopen()

    def _perform(self, workflow: Workflow, request: Request) -> None:
        step, work = open_step(self.journal, request), self.run.work
        attempt = Attempt(number=len(step.attempts) + 1, started_at=len(self.journal), commit=work.commit)
        attempt.ending, attempt.counted_as = Ending(cause=Cause.FINISHED), "success"
        step.attempts.append(attempt)
        match request:
            case AskAgent():
                self._call_agent(workflow, request, step)
            case RunCommands():
                step.result = self._run_commands(request).model_dump(mode="json")
            case Act():
                step.result = request.action(self.workdir)
            case AskPerson():
                typed, _, note = self._choices[request.name].partition(" ")
                step.result = request.question.choose(typed, note).model_dump()
        step.done = True
        step.commit = work.commit = self.workdir.commit()

    def _call_agent(self, workflow: Workflow, request: AskAgent, step: Step) -> None:
        role, run, attempt = request.role, self.run, step.attempts[-1]
        template = templates(role.template.parent).get_template(role.template.name)
        prompt = template.render(
            **request.inputs,
            role=role,
            goal=run.goal,
            settings=run.settings,
            options=workflow.options.of(run.settings),
            earlier=[],
            has_browser=lambda: False,
            programs=lambda: ["sh"],
            diff=lambda since=run.work.base, files=None: " ".join(self.workdir.changed_since(since)),
        )
        self.calls.append(AgentCall(step.name, role, prompt, self.workdir.folder))
        step.result = self._agent(self.calls[-1])
        if issubclass(role.answer, BaseModel):
            step.result = role.answer.model_validate_json(json.dumps(step.result)).model_dump(mode="json")
        attempt.agent, attempt.writes = Agent(name="script", kind="command"), role.writes
        attempt.strayed = [
            file for file in self.workdir.changed_since(run.work.commit) if not role.may_write(file)
        ]
        if attempt.strayed:
            self.workdir.put_back(run.work.commit, attempt.strayed)

    def _run_commands(self, request: RunCommands) -> CheckReport:
        commit, folder, results = request.at or self.run.work.commit, self.workdir.folder, []
        if request.kind is not StepKind.EDIT:
            folder = self._checkout
            self.workdir.check_out(folder, commit, self.run.work.commit, request.overlay)
        for command in request.commands:
            script = self._shell(request, command)
            done = subprocess.run(script, shell=True, cwd=folder, capture_output=True, text=True)
            output = (done.stdout + done.stderr).strip()
            result = CheckResult(command=command, exit_code=done.returncode, output=output, seconds=1)
            results.append(result.model_copy(update={"tolerant": request.tolerant}))
        return CheckReport(commit=commit, results=results, unchanged=commit == self.run.work.base)
