"""What a workflow reports of its own state, for `status` and for the logs. Each replay builds it anew."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import JsonValue

from superloop.model.display import Display
from superloop.workflow.role import Role


@dataclass(frozen=True)
class Route:
    """A workflow's decision on who has the work next."""

    source: str
    to: str
    reason: str
    positive: bool = True
    marker: str | None = None
    counters: Mapping[str, int] = field(default_factory=dict)
    subtask: str | None = None

    @property
    def why(self) -> str:
        return f"{self.marker}: {self.reason}" if self.marker else self.reason


@dataclass(frozen=True)
class Artifact:
    type: str
    path: str
    """From the working folder. One that superloop wrote is from the run's folder."""
    step: str
    """Whose result it is."""
    summary: str = ""
    evidence: list[str] = field(default_factory=list)
    subtask: str | None = None


@dataclass
class Subtask:
    task_id: str
    description: str
    dependencies: list[str]
    acceptance_criteria: list[str]
    status: str = "pending"
    failure_reason: str | None = None
    attempts: int = 0


@dataclass(frozen=True)
class Judge:
    """A read-only role that `superloop result` calls once the checks pass. It is given `gate` and `diff`."""

    role: Role[Any]
    inputs: Mapping[str, object]
    objections: Callable[[Any], list[str]]
    """From its answer."""


@dataclass
class View:
    """Where a workflow gives no routes or no subtasks, the logs have its steps in their place."""

    display: Display = field(default_factory=Display)
    status: str | None = None
    """The logs give this in place of the run's status."""
    routes: dict[str, list[Route]] = field(default_factory=dict)
    """By the step that they follow."""
    artifacts: list[Artifact] = field(default_factory=list)
    subtasks: list[Subtask] | None = None
    summaries: dict[str, JsonValue] = field(default_factory=dict)
    """Fields of `final-report.json`."""
    judge: Judge | None = None
