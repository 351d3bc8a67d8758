"""What a workflow is written against.

A workflow is a plain function of a `Flow`. It is called from the top for every step. A step that is
in the journal returns its stored result; the first that is not suspends the function. So a workflow
does no I/O, reads no clock, and holds no retry or resume code. Step names are part of the stored
format.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn, TypeVar, cast

from pydantic import JsonValue, TypeAdapter

from superloop.engine import moves
from superloop.engine.moves import Move, RunCommands
from superloop.engine.moves import Outcome as Outcome
from superloop.model.checks import CheckReport, CheckResult, evidence_of
from superloop.model.desk import Desk
from superloop.model.ending import Cause
from superloop.model.journal import Journal
from superloop.model.question import Choice, Question
from superloop.model.role import Role
from superloop.model.run import Run
from superloop.model.status import Evidence, Reason
from superloop.model.view import Route, View

A = TypeVar("A")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
"""Every replay asks for the same ones, and each is slow to make."""


class Suspend(BaseException):
    """Not an Exception, so that a workflow's own error handling cannot swallow it."""

    def __init__(self, move: Move) -> None:
        self.move = move


class Flow:
    def __init__(self, run: Run, journal: Journal, view: View) -> None:
        self.goal, self.settings, self.view = run.goal, run.settings, view
        self.run_id = run.id
        self.base = self.commit = f"{run.base}"
        """`commit` is the work as the steps so far have left it."""
        self._run, self._journal = run, journal
        self._visited: list[str] = []
        self._before: list[CheckResult] = []
        self._author: str | None = None
        self._result(moves.Prepare())

    def agent(self, name: str, role: Role[A], **inputs: object) -> A:
        """Calls the role's agent, with `inputs` for its template, and returns its valid answer."""
        result = self._result(moves.AskAgent(name, role, inputs))
        self._author = name if role.writes else self._author
        return cast(A, _adapter(role.answer).validate_json(json.dumps(result)))

    def strayed(self, step: str) -> list[str]:
        """The files that a finished step changed outside its role's scope."""
        return self._journal[step].attempts[-1].strayed

    def baseline(
        self,
        name: str,
        commands: Sequence[str],
        *,
        at: str | None = None,
        overlay: Sequence[str] = (),
        repeats: int = 1,
    ) -> CheckReport:
        """Runs commands before the work: at the run's base or `at`, with the `overlay` files as they are now.

        One that fails here and passes at the gate is evidence. A user's check counts only at the base.
        """
        if not commands:
            return CheckReport(commit=at or self.base, results=[])
        report = self._report(RunCommands(name, "baseline", [*commands], repeats, at or self.base, overlay))
        untouched = at in (None, self.base) and not overlay
        self._before += [r for r in report.results if untouched or r.command not in self.settings.check]
        return report

    def run(self, name: str, commands: Sequence[str], *, repeats: int = 1) -> CheckReport:
        """Runs commands on a clean checkout of the work. With `repeats`, each must pass every time."""
        return self._report(RunCommands(name, "run", [*commands], repeats))

    def edit(self, name: str, commands: Sequence[str], message: str) -> CheckReport:
        """Runs commands in the workspace until one fails, and commits what they changed if none did."""
        return self._report(RunCommands(name, "edit", [*commands], message=message))

    def gate(
        self,
        name: str,
        commands: Sequence[str],
        *,
        reviewed: bool = False,
        repeats: int = 1,
        author: str | None = None,
    ) -> CheckReport:
        """Like `run`, and also makes sure that the work did not pass by changing guarded files.

        If it did, its author is struck; unless a reviewer follows (`reviewed`), who must be shown `guarded`.
        The author is the last step whose role writes, unless one is named.
        """
        report = self._report(RunCommands(name, "gate", [*dict.fromkeys(commands)], repeats))
        if report.guarded and (report.guarded.protected or not reviewed):
            steps = self._since(author or self._author or name)
            raise Suspend(moves.Strike(steps, report.guarded.why, Cause.GUARDED))
        return report

    def act(self, name: str, returns: type[A], action: Callable[[Desk], A], message: str = "") -> A:
        """Does something short with the files, in this job, and commits it. A crash has it done again."""
        adapter = _adapter(returns)
        move = moves.Act(name, lambda desk: adapter.dump_python(action(desk), mode="json"), message)
        return cast(A, adapter.validate_json(json.dumps(self._result(move))))

    def ask(self, name: str, question: Question) -> Choice:
        """Parks the run, with no worker, until a person answers."""
        return Choice.model_validate(self._result(moves.AskPerson(name, question)))

    def route(self, route: Route) -> None:
        """Notes a decision for the route log. It is not a step."""
        self.view.routes.setdefault(self._visited[-1], []).append(route)

    def strike(self, step: str, why: str) -> NoReturn:
        """Counts a strike against a finished step, which is done again with all that followed it."""
        raise Suspend(moves.Strike(self._since(step), why))

    def complete(self, gate: CheckReport, answer: str, *, reviewed: bool = False) -> Outcome:
        """`gate` must have passed, on the run's final commit."""
        evidence = evidence_of(
            self._before,
            gate,
            users_checks=self.settings.check,
            reviewed=reviewed,
            trusted=self.settings.trust_checks,
        )
        if evidence is None or gate.commit != self._run.commit:
            raise ValueError("the workflow asked to complete without evidence for its final commit")
        return moves.Complete(evidence, answer)

    def complete_on_word(self, question: str, answer: str) -> Outcome:
        """The one other way to COMPLETED: a person accepted the work, in answer to that step."""
        if question not in self._visited or self._journal[question].role != "person":
            raise ValueError(f"the workflow asked to complete on {question!r}, which no person answered")
        return moves.Complete(Evidence.ACCEPTED, answer)

    def fail(self, reason: Reason, detail: str, answer: str | None = None) -> Outcome:
        """Ends the run FAILED. Its work is kept on its branch."""
        return moves.Fail(reason, detail, answer)

    def _since(self, step: str) -> list[str]:
        return self._visited[self._visited.index(step) :]

    def _report(self, request: RunCommands) -> CheckReport:
        return CheckReport.model_validate(self._result(request))

    def _result(self, request: moves.Request | moves.AskPerson) -> JsonValue:
        if request.name in self._visited:
            raise ValueError(f"the step name {request.name!r} is used twice")
        self._visited.append(request.name)
        step = self._journal.get(request.name)
        if step is None or not step.done:
            raise Suspend(request)
        self.commit = step.commit or self.commit
        return step.result


@dataclass(frozen=True)
class Workflow:
    body: Callable[[Flow], Outcome]
    roles: Sequence[Role[Any]]
    max_calls: int
    target_in: Callable[[str], str | None] = lambda goal: None
    """The target that a goal names, for a run that is given none."""

    def replay(self, run: Run, journal: Journal, view: View | None = None) -> Move:
        """What the run must do next."""
        try:
            return self.body(Flow(run, journal, view or View()))
        except Suspend as suspended:
            return suspended.move

    def view(self, run: Run, journal: Journal) -> View:
        """As much as there is to show, even of a run that no longer replays."""
        view = View()
        with suppress(Suspend, Exception):
            self.body(Flow(run, journal, view))
        return view
