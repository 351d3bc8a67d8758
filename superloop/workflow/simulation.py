"""Runs a workflow to its end on scripted answers, with no Redis, Celery or git.

Prompts are rendered, answers validated, commands run and evidence derived as on the stack.
Guarded files, single tests, hidden checks, `--setup`, repeats, time limits and resume
prompts are left out.
"""

import json
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, JsonValue

from superloop.model.agent import Agent
from superloop.model.checks import CheckReport, CheckResult
from superloop.model.ending import Cause, Ending
from superloop.model.family import Child, Parentage
from superloop.model.journal import Attempt, Journal, Step, StepKind
from superloop.model.run import Job, Run
from superloop.model.run_parts import Placement, Spending, Work
from superloop.model.settings import Settings
from superloop.model.status import STRIKES, Reason, Status
from superloop.model.target import Target
from superloop.workflow import registry
from superloop.workflow.definition import Replay, Workflow
from superloop.workflow.fake_workdir import MARKER, FakeWorkdir
from superloop.workflow.prompts import template_of, templates
from superloop.workflow.requests import (
    Act,
    Adopt,
    AskAgent,
    AskPerson,
    AwaitChildren,
    ConfirmResolved,
    Fail,
    Merge,
    Outcome,
    Request,
    RunCommands,
    Start,
    Strike,
    open_step,
)
from superloop.workflow.role import Role


@dataclass(frozen=True)
class AgentCall:
    """What the scripted agent is given. It may change the files in `folder`."""

    step: str
    role: Role[Any]
    prompt: str
    folder: Path
    goal: str = ""
    """The goal of the run that makes the call, which may be a child."""


class Unanswered(LookupError):
    """A step asks a person, and the test has given no choice for it."""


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
        self._agent, self._choices, self._shell = agent, choices or {}, shell
        self._checkout = home / "checkout"
        self.workdir = FakeWorkdir(home / "work", home / "run" / "artifacts")
        self.workdir.folder.mkdir(parents=True)
        for name, text in (files or {}).items():
            self.workdir.write(self.workdir.folder / name, text.encode())
        base = self.workdir.commit()
        self.journal: Journal = {}
        self.calls: list[AgentCall] = []
        self.children: dict[str, tuple[Simulation, Child]] = {}
        self._home, self._workflows = home, dict[str, Workflow]()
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
        roles = workflow.roles_in(self.run.settings)
        self.run.agents = {role.name: Agent(name="script", kind="command") for role in roles}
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
                if request.name not in self._choices:
                    raise Unanswered(f"{request.name}: {request.question.text}")
                typed, _, note = self._choices[request.name].partition(" ")
                step.result = request.question.choose(typed, note).model_dump()
            case Start():
                step.result = self._play_child(request).model_dump(mode="json")
            case AwaitChildren():
                ended = [self.children[each.id][1].model_dump(mode="json") for each in request.children]
                step.result = [*ended[: 1 if request.first else None]]
            case Adopt():
                child, ended_as = self.children[request.child]
                self.workdir.check_out(self.workdir.folder, child.run.work.commit, work.commit, ())
                is_candidate = child.run.parentage and child.run.parentage.is_candidate
                step.result = ended_as.evidence if is_candidate else None
            case Merge():
                child = self.children[request.child][0]
                files = self.workdir.merge(child.run.work.base, child.run.work.commit)
                step.result = {"files": [*files], "ours": work.commit, "theirs": child.run.work.commit}
            case ConfirmResolved():
                marked = [name for name, data in self.workdir.commits[work.commit].items() if MARKER in data]
                step.result = f"Conflict markers are still in {', '.join(marked)}." if marked else None
        step.done = True
        step.commit = work.commit = self.workdir.commit()

    def know(self, name: str, workflow: Workflow) -> None:
        """Lets children follow a workflow that is not installed."""
        self._workflows[name] = workflow

    def _play_child(self, request: Start) -> Child:
        """Runs a child to its end at once, and returns it as it was when it started."""
        run, child_id = self.run, f"{self.run.id}.{len(self.children) + 1}"
        child = Simulation(self._home, request.goal, self._agent, choices=self._choices, shell=self._shell)
        child.calls, child._workflows = self.calls, self._workflows
        child.workdir.commits = self.workdir.commits
        child.workdir.check_out(child.workdir.folder, run.work.commit, run.work.commit, ())
        base = run.work.base if request.is_candidate_of(run) else run.work.commit
        child.run.id, child.run.settings = child_id, request.settings_after(run.settings)
        child.run.work = Work(origin=base, base=base, commit=run.work.commit)
        child.run.parentage = Parentage(
            ancestors=[*run.ancestors, run.id], step=request.name, is_candidate=request.is_candidate_of(run)
        )
        replay = child.play(self._workflows.get(request.workflow) or registry.get(request.workflow))
        started, outcome = Child(name=request.name, id=child_id), replay.instruction
        assert isinstance(outcome, Outcome)
        facts = {"status": Status.COMPLETED, "evidence": replay.evidence, "answer": outcome.answer or ""}
        if isinstance(outcome, Fail):
            facts |= {"status": Status.FAILED, "detail": outcome.detail}
        self.children[child_id] = child, started.model_copy(update=facts)
        return started

    def _call_agent(self, workflow: Workflow, request: AskAgent, step: Step) -> None:
        role, run, attempt = request.role, self.run, step.attempts[-1]
        prompt = template_of(role, templates(*role.folders)).render(
            **request.inputs,
            role=role,
            goal=run.goal,
            settings=run.settings,
            options=workflow.options.of(run.settings),
            earlier=[],
            diff_of=lambda child, most=0: f"The diff of {child.name}",
            has_browser=lambda: False,
            programs=lambda: ["sh"],
            diff=lambda since=run.work.base, files=None: " ".join(self.workdir.changed_since(since)),
        )
        self.calls.append(AgentCall(step.name, role, prompt, self.workdir.folder, run.goal))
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
