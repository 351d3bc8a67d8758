"""Defines what a workflow can ask of the engine: to do a step, reject a finished one, or end the run."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import JsonValue

from superloop.model.ending import Cause
from superloop.model.family import Child
from superloop.model.journal import Journal, Step, StepKind, steps_after
from superloop.model.question import Question
from superloop.model.run import Run
from superloop.model.settings import CHECK_KEYS, Settings
from superloop.workflow.role import Role
from superloop.workflow.workdir import Workdir

NOT_INHERITED = {"name", "branch", "base", "pr", "best_of", "candidate", "first"}


@dataclass(frozen=True)
class Prepare:
    kind: ClassVar = StepKind.PREPARE
    name: str = "prepare"


@dataclass(frozen=True)
class AskAgent:
    kind: ClassVar = StepKind.AGENT
    name: str
    role: Role[Any]
    inputs: Mapping[str, object]


@dataclass(frozen=True)
class RunCommands:
    name: str
    kind: StepKind
    commands: list[str]
    repeats: int = 1
    at: str = ""
    """The commit that a baseline runs on."""
    overlay: Sequence[str] = ()
    message: str = ""
    confirms_failures: bool = False
    tolerant: bool = False
    """True for the baseline of a project's suite, whose failing tests may go on failing."""
    final: bool = False
    """True for a gate on work that is meant to be whole, so that the hidden checks run."""
    terms: Sequence[Sequence[str]] = ()
    """The settings, beyond the commands, that decide whether a gate passes."""


@dataclass(frozen=True)
class Act:
    kind: ClassVar = StepKind.ACTION
    name: str
    action: Callable[[Workdir], JsonValue]
    message: str


@dataclass(frozen=True)
class AskPerson:
    kind: ClassVar = StepKind.PERSON
    name: str
    question: Question
    accepts: str | None = None
    """The choice with which the person accepts the work as it is."""


@dataclass(frozen=True)
class Start:
    kind: ClassVar = StepKind.START
    name: str
    goal: str
    workflow: str
    checks: Sequence[str] | None
    """If this is None, the child has the user's checks."""
    agent: str | None
    params: Mapping[str, str]
    terms: Sequence[Sequence[str]] = ()
    """The user's checks, if the child has those."""

    def is_candidate_of(self, parent: Run) -> bool:
        return self.checks is None and self.goal == parent.goal

    def settings_after(self, parent: Settings) -> Settings:
        afresh = NOT_INHERITED | (set() if self.checks is None else CHECK_KEYS - {"test_report"})
        changes: dict[str, object] = {key: Settings.model_fields[key].default for key in afresh}
        changes |= {"workflow": self.workflow, "param": parent.param | dict(self.params)}
        if self.workflow != parent.workflow:
            changes |= {"workflow_snapshot": None, "iterations": None}
        if self.checks is not None:
            changes |= {"check": [*self.checks], "trust_checks": False}
        if self.agent:
            changes |= {"agent": self.agent, "adapter_command": None}
        return parent.model_copy(update=changes)


@dataclass(frozen=True)
class AwaitChildren:
    kind: ClassVar = StepKind.WAIT
    name: str
    children: Sequence[Child]
    first: bool = False
    skip_blocked: bool = False

    def is_over(self, children: Sequence[Child], *, stuck: int) -> bool:
        """Returns True if the wait has ended. `stuck` is the number of children that wait for a person."""
        going = sum(not child.status.final for child in children)
        if self.first:
            return going < len(children)
        can_skip = self.skip_blocked and any(child.completed for child in children)
        return going == 0 or (can_skip and going == stuck)


@dataclass(frozen=True)
class Cancel:
    kind: ClassVar = StepKind.CANCEL
    name: str
    children: Sequence[str]


@dataclass(frozen=True)
class Adopt:
    kind: ClassVar = StepKind.ADOPT
    name: str
    child: str


@dataclass(frozen=True)
class Merge:
    kind: ClassVar = StepKind.MERGE
    name: str
    child: str


@dataclass(frozen=True)
class ConfirmResolved:
    kind: ClassVar = StepKind.RESOLVED
    name: str


@dataclass(frozen=True)
class Strike:
    steps: list[str]
    """The name of the step at fault, then the names of the steps that followed it."""
    why: str
    cause: Cause = Cause.REFUSED


@dataclass(frozen=True)
class Complete:
    answer: str


@dataclass(frozen=True)
class Fail:
    reason: str
    detail: str
    answer: str | None = None


WorkerStep = Prepare | AskAgent | RunCommands | Act | Start | Cancel | Adopt | Merge | ConfirmResolved
"""A step that a worker carries out."""
Request = WorkerStep | AskPerson | AwaitChildren
Outcome = Complete | Fail
Instruction = Request | Strike | Outcome


def role_of(request: Request) -> str:
    return request.role.name if isinstance(request, AskAgent) else request.kind.value


def digest_of(request: Request) -> str:
    """Hashes what gives a step's result its meaning. Prompts are left out, since releases reword them."""
    facts: list[object] = [request.kind]
    match request:
        case AskAgent():
            facts += [request.role.name, request.role.writes]
        case RunCommands():
            facts += [request.commands, request.repeats, request.at, [*request.overlay]]
            facts += request.terms if any(request.terms) else []
        case AskPerson():
            facts += [request.accepts]
        case Start():
            facts += [request.workflow, request.checks, request.agent, request.params, request.terms]
        case AwaitChildren():
            facts += [[child.id for child in request.children], request.first]
        case Cancel():
            facts += [request.children]
        case Adopt() | Merge():
            facts += [request.child]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:12]


def open_step(journal: Journal, request: Request) -> Step:
    """Returns the request's step, which is added to the journal if it is new, and notes what was asked."""
    asked = Step(name=request.name, kind=request.kind, role=role_of(request), position=len(journal))
    step = journal.setdefault(request.name, asked)
    if step.in_doubt and step.done:  # the workflow has left its earlier path here
        for each in [step, *steps_after(journal, step)]:
            if each.in_doubt:
                each.reopen()
    step.kind, step.role, step.digest = asked.kind, asked.role, digest_of(request)
    return step
