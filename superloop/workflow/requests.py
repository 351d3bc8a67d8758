"""Defines what a workflow can ask of the engine: to do a step, reject a finished one, or end the run."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import JsonValue

from superloop.model.ending import Cause
from superloop.model.journal import Journal, Step, StepKind, steps_after
from superloop.model.question import Question
from superloop.workflow.role import Role
from superloop.workflow.workdir import Workdir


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


WorkerStep = Prepare | AskAgent | RunCommands | Act
"""A step that a worker carries out."""
Request = WorkerStep | AskPerson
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
