"""What a workflow is written against.

A workflow is a plain function of a `Flow`. It is called from the top for every step. A step that is
in the journal returns its stored result; the first that is not suspends the function. So a workflow
does no I/O, reads no clock, and holds no retry or resume code. Step names are part of the stored
format.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from pydantic import BaseModel

from superloop.model.checks import CheckReport, CheckResult, evidence_of
from superloop.model.journal import Journal
from superloop.model.role import Role
from superloop.model.run import Run
from superloop.model.status import Evidence, Reason

A = TypeVar("A")
PREPARE = "prepare"


@dataclass(frozen=True)
class Prepare:
    name: str = PREPARE


@dataclass(frozen=True)
class AskAgent:
    name: str
    role: Role[Any]
    inputs: Mapping[str, object]


@dataclass(frozen=True)
class RunChecks:
    name: str
    commands: list[str]
    at_base: bool


@dataclass(frozen=True)
class Strike:
    steps: list[str]
    """The step at fault, then those that followed it."""
    why: str


@dataclass(frozen=True)
class Complete:
    evidence: Evidence
    answer: str


@dataclass(frozen=True)
class Fail:
    reason: Reason
    detail: str
    answer: str | None = None


Request = Prepare | AskAgent | RunChecks
Outcome = Complete | Fail
Move = Request | Strike | Outcome


class Suspend(BaseException):
    """Not an Exception, so that a workflow's own error handling cannot swallow it."""

    def __init__(self, move: Move) -> None:
        self.move = move


class Flow:
    def __init__(self, run: Run, journal: Journal) -> None:
        self.goal, self.settings = run.goal, run.settings
        self._run, self._journal = run, journal
        self._visited: list[str] = []
        self._before: list[CheckResult] = []
        self._result(Prepare())

    def agent(self, name: str, role: Role[A], **inputs: object) -> A:
        """Calls the role's agent, with `inputs` for its template, and returns its valid answer."""
        result = self._result(AskAgent(name, role, inputs))
        if issubclass(role.answer, BaseModel):
            return role.answer.model_validate_json(json.dumps(result))
        return role.answer(result)  # type: ignore[call-arg]

    def baseline(self, name: str, commands: Sequence[str]) -> CheckReport:
        """Runs commands on the commit that the run started from."""
        if not commands:
            return CheckReport(commit=f"{self._run.base}", results=[])
        report = CheckReport.model_validate(self._result(RunChecks(name, list(commands), at_base=True)))
        self._before += report.results
        return report

    def gate(self, name: str, extra: Sequence[str] = ()) -> CheckReport:
        """Runs the user's checks, and `extra`, on a clean checkout of the work so far."""
        commands = list(dict.fromkeys([*self.settings.check, *extra]))
        return CheckReport.model_validate(self._result(RunChecks(name, commands, at_base=False)))

    def strike(self, step: str, why: str) -> NoReturn:
        """Counts a strike against a finished step, which is done again with all that followed it."""
        raise Suspend(Strike(self._visited[self._visited.index(step) :], why))

    def complete(self, gate: CheckReport, answer: str, *, reviewed: bool = False) -> Outcome:
        """The only way to COMPLETED. `gate` must have passed, on the run's final commit."""
        evidence = evidence_of(
            self._before,
            gate,
            users_checks=self.settings.check,
            reviewed=reviewed,
            trusted=self.settings.trust_checks,
        )
        if evidence is None or gate.commit != self._run.commit:
            raise ValueError("the workflow asked to complete without evidence for its final commit")
        return Complete(evidence, answer)

    def fail(self, reason: Reason, detail: str, answer: str | None = None) -> Outcome:
        """Ends the run FAILED. Its work is kept on its branch."""
        return Fail(reason, detail, answer)

    def _result(self, request: Request) -> object:
        if request.name in self._visited:
            raise ValueError(f"the step name {request.name!r} is used twice")
        self._visited.append(request.name)
        step = self._journal.get(request.name)
        if step is None or not step.done:
            raise Suspend(request)
        return step.result


@dataclass(frozen=True)
class Workflow:
    body: Callable[[Flow], Outcome]
    roles: Sequence[Role[Any]]
    max_calls: int

    def replay(self, run: Run, journal: Journal) -> Move:
        """What the run must do next."""
        try:
            return self.body(Flow(run, journal))
        except Suspend as suspended:
            return suspended.move
