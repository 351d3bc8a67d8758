"""What a workflow can ask of the engine: a step, a strike, or an end."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import JsonValue

from superloop.model.desk import Desk
from superloop.model.ending import Cause
from superloop.model.question import Question
from superloop.model.role import Role
from superloop.model.status import Evidence, Reason


@dataclass(frozen=True)
class Prepare:
    name: str = "prepare"


@dataclass(frozen=True)
class AskAgent:
    name: str
    role: Role[Any]
    inputs: Mapping[str, object]


@dataclass(frozen=True)
class RunCommands:
    name: str
    purpose: Literal["baseline", "run", "gate", "edit"]
    commands: list[str]
    repeats: int = 1
    at: str | None = None
    overlay: Sequence[str] = ()
    message: str = ""


@dataclass(frozen=True)
class Act:
    name: str
    action: Callable[[Desk], JsonValue]
    message: str


@dataclass(frozen=True)
class AskPerson:
    name: str
    question: Question


@dataclass(frozen=True)
class Strike:
    steps: list[str]
    """The step at fault, then those that followed it."""
    why: str
    cause: Cause = Cause.REFUSED


@dataclass(frozen=True)
class Complete:
    evidence: Evidence
    answer: str


@dataclass(frozen=True)
class Fail:
    reason: Reason
    detail: str
    answer: str | None = None


Request = Prepare | AskAgent | RunCommands | Act
Outcome = Complete | Fail
Move = Request | AskPerson | Strike | Outcome
