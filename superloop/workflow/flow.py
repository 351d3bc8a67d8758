"""Defines `Flow`, the object through which a workflow asks for its steps.

A workflow is a plain function of a `Flow`, and the engine calls it from the top for every step. A step that
is in the journal returns its stored result; the first that is not suspends the function. So a workflow does
no I/O, reads no clock, and holds no retry or resume code. Step names are part of the stored format.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import NoReturn, TypeVar

from pydantic import JsonValue

from superloop.model.checks import CheckReport
from superloop.model.display import Remark
from superloop.model.ending import Cause
from superloop.model.family import MOST_CHILDREN, MOST_DEPTH, Child, Merged
from superloop.model.journal import Journal, Step, StepKind
from superloop.model.question import Choice, Question
from superloop.model.run import Run
from superloop.model.settings import DEFAULT_WORKFLOW, MAX_GOAL_BYTES
from superloop.model.status import Evidence
from superloop.model.text import listing, worth_saying
from superloop.workflow import requests
from superloop.workflow.audit import AUDITOR
from superloop.workflow.evidence import adopted_evidence, awaits_audit, evidence_of
from superloop.workflow.project_tests import ProjectTests
from superloop.workflow.prompts import SHARED
from superloop.workflow.requests import AskAgent, Instruction, Outcome, Request, RunCommands, digest_of
from superloop.workflow.role import Role, adapter_of, parse_result
from superloop.workflow.view import Route, View
from superloop.workflow.workdir import Workdir

A = TypeVar("A")
MOST_REMARKS = 30
STEP_NAME = re.compile(r"[^\x00-\x1f\x7f]{1,120}")
RESOLVER = Role("worker", SHARED / "merge.md.j2", str, writes=True)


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
        self.run_id, self.goal, self.view = run.id, run.goal, view
        # A copy, so that `checks += more` in a workflow does not change the run.
        self.settings = run.settings.model_copy(
            update={key: copy(value) for key, value in run.settings if isinstance(value, list | dict)}
        )
        self.base = self.commit = run.work.base
        """`commit` is the work as the steps so far have left it."""
        self.params: Mapping[str, str] = self.settings.param
        """The values of `--param`."""
        self.round, self.handover = run.round, run.handover
        self._depth, self._started = len(run.ancestors), 0
        self._stopped: BaseException | None = None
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
        request = RunCommands(name, StepKind.BASELINE, _listed(commands), repeats, commit, overlay)
        return self._report(replace(request, confirms_failures=not flaky_counts))

    def suite(self, name: str, commands: Sequence[str]) -> ProjectTests:
        """Runs the project's own tests at the base, so that a gate can hold the work to them.

        There, each test that passed must still pass, and one that failed may go on failing.
        """
        own = [
            each
            for each in dict.fromkeys(_listed(commands))
            if each.strip() and each not in self.settings.check
        ]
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
        return self._report(RunCommands(name, StepKind.RUN, _listed(commands), repeats))

    def edit(self, name: str, commands: Sequence[str], message: str) -> CheckReport:
        """Runs commands in the workspace until one fails, and commits what they changed if none did."""
        return self._report(RunCommands(name, StepKind.EDIT, _listed(commands), message=message))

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
            name, StepKind.GATE, [*dict.fromkeys(_listed(commands))], repeats, final=final, terms=terms
        )
        report = self._report(request)
        if report.guarded and (report.guarded.protected or not reviewed):
            steps = self._since(author or self._author or name)
            self._stop(Suspend(requests.Strike(steps, report.guarded.why, Cause.GUARDED)))
        if final and report.passed and awaits_audit(self._trace, settings, report) and not self._is_audited():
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

    def start(
        self,
        name: str,
        goal: str,
        *,
        workflow: str = DEFAULT_WORKFLOW,
        checks: Sequence[str] | None = None,
        agent: str | None = None,
        params: Mapping[str, str] | None = None,
    ) -> Child:
        """Starts a child run from the work as it is now, and goes on at once.

        It has this run's settings and budget and, unless it is given `checks`, the user's checks.
        """
        settings, self._started = self.settings, self._started + 1
        if settings.in_place:
            raise ValueError("a run that works in place can have no children")
        if self._depth >= MOST_DEPTH or self._started > MOST_CHILDREN:
            raise ValueError(
                f"a run may have {MOST_CHILDREN} children, and {MOST_DEPTH} generations below it"
            )
        if not goal.strip() or len(goal.encode(errors="replace")) > MAX_GOAL_BYTES:
            raise ValueError("a child's goal must hold some text, and at most 1 MB")
        if workflow.lower().endswith(".py") and workflow.lower() != settings.workflow:
            raise ValueError(
                "a child follows a built-in workflow, an installed one, or its parent's own file"
            )
        terms = [settings.check, settings.must_pass, settings.hidden_check] if checks is None else []
        own = None if checks is None else _listed(checks)
        request = requests.Start(name, goal, workflow.lower(), own, agent, dict(params or {}), terms)
        return Child.model_validate(self._result(request))

    def wait(self, name: str, children: Sequence[Child], *, skip_blocked: bool = False) -> list[Child]:
        """Waits, with no worker, until the children have ended, and returns them as they then are.

        With `skip_blocked`, those that need a person are not waited for once another has completed.
        """
        request = requests.AwaitChildren(name, [*children], skip_blocked=skip_blocked)
        return parse_result(list[Child], self._result(request))

    def wait_first(self, name: str, children: Sequence[Child]) -> Child:
        """Waits until one of the children has ended, and returns it. The others go on."""
        if not children:
            raise ValueError("there is no child to wait for")
        request = requests.AwaitChildren(name, [*children], first=True)
        return parse_result(list[Child], self._result(request))[0]

    def cancel(self, name: str, children: Sequence[Child]) -> None:
        """Cancels the children that have not ended. The end of this run does so too."""
        self._result(requests.Cancel(name, [child.id for child in children]))

    def adopt(self, name: str, child: Child) -> None:
        """Puts an ended child's work in the place of this run's. It needs a gate like any other work."""
        self._result(requests.Adopt(name, _ended(child).id))
        self._author = None

    def merge(self, name: str, child: Child) -> list[str]:
        """Merges an ended child's work into this run's, and returns the files that an agent resolved."""
        merged = parse_result(Merged, self._result(requests.Merge(name, _ended(child).id)))
        if merged.files:
            self.agent(f"{name}/resolve", RESOLVER, child=child, merged=merged)
            if left := self._result(requests.ConfirmResolved(f"{name}/resolved")):
                self.strike(f"{name}/resolve", str(left))
            self.remark(
                Remark.RISK, f"An agent resolved conflicts with {child.name}: {listing(merged.files)}."
            )
        self._author = None
        return merged.files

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
        self._stop(Suspend(requests.Strike(self._since(step), why)))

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

    def _is_audited(self) -> bool:
        """Returns True if the work is a forerunner's or a child's, and has had its audit there."""
        return bool((self._carried and not self._author) or adopted_evidence(self._trace, self.commit))

    def _since(self, step: str) -> list[str]:
        if step not in self._visited:
            raise ValueError(f"there has been no step {step!r}")
        return self._visited[self._visited.index(step) :]

    def _stop(self, why: BaseException) -> NoReturn:
        """Notes why the function must stop, in case it has an `except:` that swallows even this."""
        self._stopped = self._stopped or why
        raise self._stopped

    def _report(self, request: RunCommands) -> CheckReport:
        return CheckReport.model_validate(self._result(request))

    def _result(self, request: Request) -> JsonValue:
        if self._stopped:
            raise self._stopped
        if not (isinstance(request.name, str) and STEP_NAME.fullmatch(request.name)):
            raise ValueError(f"{request.name!r} cannot name a step. Use one line of up to 120 characters")
        if request.name in self._visited:
            raise ValueError(f"the step name {request.name!r} is used twice")
        self._visited.append(request.name)
        step = self._journal.get(request.name)
        if step is None or not step.done:
            self._stop(Suspend(request))
        fits = step.kind is request.kind and step.digest in (None, digest_of(request))
        if step.in_doubt and not (fits and step.position == self._trace[-1][1].position + 1):
            self._stop(Suspend(request))
        if not fits:
            self._stop(StepMismatch(step))
        self._trace.append((request, step))
        self.commit = step.commit or self.commit
        return step.result


def play(body: Callable[[Flow], Outcome], flow: Flow) -> Outcome:
    """Calls a workflow's function. Once a step has stopped it, whatever it does next is of no account."""
    try:
        return body(flow)
    finally:
        if flow._stopped:
            raise flow._stopped


def _listed(commands: Sequence[str]) -> list[str]:
    if isinstance(commands, str):
        raise TypeError(f"expected a list of commands, such as [{commands!r}]")
    return [*commands]


def _ended(child: Child) -> Child:
    if not child.status.final:
        raise ValueError(f"the child {child.name} has not ended. Pass what `wait` or `wait_first` returned")
    return child
