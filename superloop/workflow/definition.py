"""Defines `Workflow`, which describes a workflow to the engine and replays it over a run's stored steps."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from superloop.model.journal import Journal, Step, StepKind
from superloop.model.run import Run
from superloop.model.settings import Settings
from superloop.model.status import Evidence
from superloop.model.text import one_line
from superloop.workflow.audit import AUDITOR
from superloop.workflow.blame import ReplayFailed, place_among, place_of
from superloop.workflow.evidence import Trace, evidence_of, what_is_lacking
from superloop.workflow.flow import Flow, StepMismatch, Suspend, play
from superloop.workflow.follow_up import follow_up
from superloop.workflow.options import Options
from superloop.workflow.requests import AskAgent, Complete, Fail, Instruction, Outcome, Request
from superloop.workflow.role import Role
from superloop.workflow.view import View

MOST_STEPS = 1000


@dataclass(frozen=True)
class StartPlan:
    """What a workflow asks for when one of its runs is submitted."""

    target: str | None = None
    """The target that the goal names. It is used if the user gives none."""
    subject: str | None = None
    """What the run is about, in words that fit a message, such as "topic flaky-export"."""
    exclusive: bool = False
    """If true, the run is refused while another on the same target and subject is unfinished."""
    resumes: str | None = None
    """The run starts from the latest unmerged superloop branch that changed a folder with this glob."""
    remark: str | None = None
    """A note that is shown to the submitter."""


@dataclass(frozen=True)
class Replay:
    instruction: Instruction
    """What the run must do next."""
    view: View
    evidence: Evidence | None = None
    """What the journal proves. It is set whenever the instruction is `Complete`."""


@dataclass(frozen=True)
class Workflow:
    body: Callable[[Flow], Outcome]
    roles: Sequence[Role[Any]]
    max_calls: int = 25
    options: type[Options] = Options
    reasons: Collection[str] = ()
    """The codes with which the workflow may fail."""
    on_start: Callable[[str, Settings], StartPlan] = lambda goal, settings: StartPlan()
    version: int = 1
    """Raise this to change the steps, and keep the earlier ones for runs with a lower `Flow.version`."""

    starts_children: bool = False
    """If true, `--in-place` is refused at submission, and not only when the first child is to start."""
    default_iterations: Callable[[Settings], int | None] = field(default=lambda settings: None, kw_only=True)
    """Returns the rounds of the main loop when `--iterations` is not given."""
    folder: Path | None = field(default=None, kw_only=True, repr=False)
    """Where the files of a workflow that is not built in are. The registry sets this."""

    def roles_in(self, settings: Settings) -> list[Role[Any]]:
        return [*self.roles, AUDITOR] if settings.audit else [*self.roles]

    def replay(self, run: Run, journal: Journal) -> Replay:
        """Calls the body over the journal, and refuses an ending that the journal does not bear out."""
        view = View()
        trace: list[tuple[Request, Step]] = []
        try:
            outcome = self._play(run, journal, view, trace)
        except Suspend as suspended:
            if self.folder:
                self._require_sound(suspended, run, journal, trace)
            return Replay(suspended.instruction, view)
        except StepMismatch as mismatch:
            step = mismatch.step
            fault = "is damaged" if step.kind is StepKind.DAMAGED else "is not what the workflow now asks for"
            detail = f"{place_of(mismatch, self.folder)}The stored step {step.name} {fault}."
            raise ReplayFailed(detail, step.name) from None
        except (Exception, SystemExit) as error:
            where = place_of(error, self.folder) or "The workflow does not replay from this run's journal: "
            raise ReplayFailed(f"{where}{one_line(repr(error), 400)}") from error
        if isinstance(outcome, Fail) and outcome.reason in self.reasons:
            return Replay(outcome, view)
        if not isinstance(outcome, Complete):
            how = "Return `flow.complete`, or `flow.fail` with one of its `reasons`."
            ending = one_line(repr(outcome.reason if isinstance(outcome, Fail) else outcome))
            detail = f"The workflow ended in a way that it does not declare: {ending}. {how}"
            raise ReplayFailed(self._place_of_body() + detail)
        commit, carried = run.work.checked or run.work.commit, run.round.evidence if run.round else None
        if evidence := evidence_of(trace, run.settings, run.work.base, commit, carried):
            return Replay(outcome, view, evidence)
        lack = what_is_lacking(trace, run.settings, commit)
        detail = f"The workflow asked to complete without evidence for its final commit. {lack}"
        raise ReplayFailed(self._place_of_body() + detail)

    def _play(self, run: Run, journal: Journal, view: View, trace: list[tuple[Request, Step]]) -> Outcome:
        flow = Flow(run, journal, view, trace)
        outcome = play(self.body, flow)
        for number, kind in enumerate(run.follow_ups, 1):
            if isinstance(outcome, Complete):
                outcome = follow_up(flow, trace, kind, f"follow-up-{number}", outcome)
        return outcome

    def _require_sound(self, suspended: Suspend, run: Run, journal: Journal, trace: Trace) -> None:
        """Looks for the mistakes that the tests of a built-in workflow rule out."""
        request, visited = suspended.instruction, {step.name for _, step in trace}
        if not isinstance(request, Request):
            return
        fault, redo = None, None
        passed_by = (each for each in journal.values() if each.done and not each.in_doubt)
        if isinstance(request, AskAgent) and request.role.name not in run.agents:
            fault = f"The role {request.role.name} is not among the workflow's `roles`."
        elif request.name in journal:
            return
        elif (other := self._next_step(run, journal)) != request.name:
            fault = f"The workflow replays differently: it asks for {request.name}, and then for {other}."
        elif len(journal) >= MOST_STEPS:
            fault = f"The workflow has taken {MOST_STEPS} steps, which is the limit."
        elif redo := next((each.name for each in passed_by if each.name not in visited), None):
            fault = (
                f"The workflow replays differently: it asks for {request.name} where it took {redo} before."
            )
        if fault:
            raise ReplayFailed(place_of(suspended, self.folder) + fault, redo)

    def _next_step(self, run: Run, journal: Journal) -> str:
        try:
            self._play(run, journal, View(), [])
        except Suspend as suspended:
            if isinstance(suspended.instruction, Request):
                return suspended.instruction.name
        except (StepMismatch, Exception, SystemExit):
            pass
        return "none"

    def _place_of_body(self) -> str:
        code = getattr(self.body, "__code__", None)
        return place_among([(code.co_filename, code.co_firstlineno)], self.folder) if code else ""

    def view(self, run: Run, journal: Journal) -> View:
        """Returns as much as there is to show, even of a run that no longer replays."""
        view = View()
        with suppress(Suspend, StepMismatch, Exception):
            self._play(run, journal, view, [])
        return view
