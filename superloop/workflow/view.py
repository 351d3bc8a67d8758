"""Defines what a workflow reports of its state to `status` and the logs. Each replay builds it anew."""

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
    """The path from the working folder, or from the run's folder if superloop wrote the file."""
    step: str
    """The step that produced it."""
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
    """Lists the objections in the role's answer."""


@dataclass
class View:
    """A workflow's report of its state. Where it gives no routes or subtasks, the logs show its steps."""

    display: Display = field(default_factory=Display)
    status: str | None = None
    """The logs give this in place of the run's status."""
    routes: dict[str, list[Route]] = field(default_factory=dict)
    """The routes, keyed by the name of the step that they follow."""
    announcements: dict[str, list[str]] = field(default_factory=dict)
    """Lines for the run's log, keyed in the same way."""
    artifacts: list[Artifact] = field(default_factory=list)
    subtasks: list[Subtask] | None = None
    summaries: dict[str, JsonValue] = field(default_factory=dict)
    """The fields that the workflow adds to `final-report.json`."""
    judge: Judge | None = None
