"""Defines `Flow`, the object through which a workflow asks for its steps.

A workflow is a plain function of a `Flow`, and the engine calls it from the top for every step. A step that
is in the journal returns its stored result; the first that is not suspends the function. So a workflow does
no I/O, reads no clock, and holds no retry or resume code. Step names are part of the stored format.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NoReturn, TypeVar

from pydantic import JsonValue

from superloop.model.checks import CheckReport
from superloop.model.display import Remark
from superloop.model.ending import Cause
from superloop.model.journal import Journal, Step, StepKind
from superloop.model.question import Choice, Question
from superloop.model.run import Run
from superloop.model.status import Evidence
from superloop.model.text import worth_saying
from superloop.workflow import requests
from superloop.workflow.audit import AUDITOR
from superloop.workflow.evidence import awaits_audit, evidence_of
from superloop.workflow.project_tests import ProjectTests
from superloop.workflow.requests import AskAgent, Instruction, Outcome, Request, RunCommands, digest_of
from superloop.workflow.role import Role, adapter_of, parse_result
from superloop.workflow.view import Route, View
from superloop.workflow.workdir import Workdir

A = TypeVar("A")
MOST_REMARKS = 30


class Suspend(BaseException):
    """Stops the workflow's function. It is not an `Exception`, so the workflow does not swallow it."""

    def __init__(self, instruction: Instruction) -> None:
        self.instruction = instruction


class StepMismatch(BaseException):
    """The stored step is not the one that the workflow asks for under its name."""

    def __init__(self, step: Step) -> None:
        self.step = step


class Flow:
    def __init__(self, run: Run, journal: Journal, view: View, trace: list[tuple[Request, Step]]) -> None:
        self.run_id, self.goal, self.settings, self.view = run.id, run.goal, run.settings, view
        self.base = self.commit = run.work.base
        """`commit` is the work as the steps so far have left it."""
        self.round = run.round
        self.version = run.workflow_version
        """The version of the workflow with which the run began, and which it follows to its end."""
        self._carried = run.round.evidence if run.round else None
        self._journal, self._trace = journal, trace
        self._visited: list[str] = []
        self._author: str | None = None
        self._result(requests.Prepare())

    def agent(self, name: str, role: Role[A], **inputs: object) -> A:
        """Calls the role's agent, with `inputs` for its template, and returns its valid answer."""
        result = self._result(AskAgent(name, role, inputs))
        if role.writes:
            self._author = name
        return parse_result(role.answer, result)

    def strayed(self, step: str) -> list[str]:
        """Returns the files that a finished step changed outside its role's scope."""
        return self._journal[step].attempts[-1].strayed

    def stood_firm(self, step: str) -> bool:
        """Returns True if a step's agent, told that its work fails, answered and changed nothing."""
        *earlier, last = self._journal[step].attempts
        was_refused = any(each.ending and each.ending.cause is Cause.REFUSED for each in earlier[-1:])
        return was_refused and not (last.ending and last.ending.progress)

    def baseline(
        self,
        name: str,
        commands: Sequence[str],
        *,
        at: str | None = None,
        overlay: Sequence[str] = (),
        repeats: int = 1,
        flaky_counts: bool = False,
    ) -> CheckReport:
        """Runs commands before the work: at the run's base or `at`, with the `overlay` files as they are now.

        A command that fails here and passes at the gate is evidence. A user's check counts only at the base.
        It must fail twice, unless a failure that comes and goes is what the work is about (`flaky_counts`).
        """
        commit = at or self.base
        if not commands:
            return CheckReport(commit=commit, results=[])
        request = RunCommands(name, StepKind.BASELINE, [*commands], repeats, commit, overlay)
        return self._report(replace(request, confirms_failures=not flaky_counts))

    def suite(self, name: str, commands: Sequence[str]) -> ProjectTests:
        """Runs the project's own tests at the base, so that a gate can hold the work to them.

        There, each test that passed must still pass, and one that failed may go on failing.
        """
        own = [each for each in dict.fromkeys(commands) if each.strip() and each not in self.settings.check]
        if not own:
            return ProjectTests()
        request = RunCommands(
            name, StepKind.BASELINE, own, at=self.base, confirms_failures=True, tolerant=True
        )
        tests = ProjectTests(self._report(request).results)
        for caveat in tests.caveats:
            self.remark(Remark.UNCHECKED, caveat)
            self.announce(caveat)
        return tests

    def run(self, name: str, commands: Sequence[str], *, repeats: int = 1) -> CheckReport:
        """Runs commands on a clean checkout of the work. With `repeats`, each must pass every time."""
        return self._report(RunCommands(name, StepKind.RUN, [*commands], repeats))

    def edit(self, name: str, commands: Sequence[str], message: str) -> CheckReport:
        """Runs commands in the workspace until one fails, and commits what they changed if none did."""
        return self._report(RunCommands(name, StepKind.EDIT, [*commands], message=message))

    def gate(
        self,
        name: str,
        commands: Sequence[str],
        *,
        reviewed: bool = False,
        repeats: int = 1,
        author: str | None = None,
        final: bool = True,
    ) -> CheckReport:
        """Works like `run`, and also makes sure that the work did not pass by changing guarded files.

        If it did, its author is struck; unless a reviewer follows (`reviewed`), who must be shown `guarded`.
        The author is the last step whose role writes, unless one is named.
        The hidden checks and the audit are left out of a gate on a part of the work (`final=False`).
        """
        settings = self.settings
        terms = settings.must_pass, settings.test_report, settings.hidden_check
        request = RunCommands(
            name, StepKind.GATE, [*dict.fromkeys(commands)], repeats, final=final, terms=terms
        )
        report = self._report(request)
        if report.guarded and (report.guarded.protected or not reviewed):
            steps = self._since(author or self._author or name)
            raise Suspend(requests.Strike(steps, report.guarded.why, Cause.GUARDED))
        is_mere_merge = self._carried and not self._author
        if final and report.passed and not is_mere_merge and awaits_audit(self._trace, settings, report):
            report = report.objecting(self.agent(f"{name}/audit", AUDITOR, gate=report).objections)
        return report

    def act(self, name: str, returns: type[A], action: Callable[[Workdir], A], message: str = "") -> A:
        """Runs a short function on the files in this job, and commits the changes. A crash runs it again."""
        adapter = adapter_of(returns)
        request = requests.Act(
            name, lambda workdir: adapter.dump_python(action(workdir), mode="json"), message
        )
        return parse_result(returns, self._result(request))

    def ask(self, name: str, question: Question, *, accepts: str | None = None) -> Choice:
        """Parks the run until a person answers. With the choice `accepts`, they accept the work as it is."""
        return Choice.model_validate(self._result(requests.AskPerson(name, question, accepts)))

    def route(self, route: Route) -> None:
        """Notes a decision for the route log. It is not a step."""
        self.view.routes.setdefault(self._visited[-1], []).append(route)

    def announce(self, text: str) -> None:
        """Puts a line into the run's log, after the latest step. It is not a step."""
        self.view.announcements.setdefault(self._visited[-1], []).append(text)

    def remark(self, kind: Remark, *texts: str) -> None:
        """Adds remarks to `status`, `summary` and `report`. It is not a step."""
        remarks = self.view.display.remarks
        if every := worth_saying([*remarks.get(kind, []), *texts]):
            remarks[kind.value] = every[:MOST_REMARKS]

    def strike(self, step: str, why: str) -> NoReturn:
        """Counts a strike against a finished step, which is done again with all that followed it."""
        raise Suspend(requests.Strike(self._since(step), why))

    @property
    def evidence(self) -> Evidence | None:
        """Returns what the steps so far prove, which is the evidence that the run would complete with."""
        return evidence_of(self._trace, self.settings, self.base, self.commit, self._carried)

    def complete(self, answer: str) -> Outcome:
        """Asks to end the run COMPLETED. The engine refuses unless the journal holds evidence."""
        return requests.Complete(answer)

    def fail(self, reason: str, detail: str, answer: str | None = None) -> Outcome:
        """Ends the run FAILED, for one of the workflow's declared reasons. The work stays on its branch."""
        return requests.Fail(reason, detail, answer)

    def _since(self, step: str) -> list[str]:
        return self._visited[self._visited.index(step) :]

    def _report(self, request: RunCommands) -> CheckReport:
        return CheckReport.model_validate(self._result(request))

    def _result(self, request: Request) -> JsonValue:
        if request.name in self._visited:
            raise ValueError(f"the step name {request.name!r} is used twice")
        self._visited.append(request.name)
        step = self._journal.get(request.name)
        if step is None or not step.done:
            raise Suspend(request)
        fits = step.kind is request.kind and step.digest in (None, digest_of(request))
        if step.in_doubt and not (fits and step.position == self._trace[-1][1].position + 1):
            raise Suspend(request)
        if not fits:
            raise StepMismatch(step)
        self._trace.append((request, step))
        self.commit = step.commit or self.commit
        return step.result
