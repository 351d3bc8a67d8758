"""Defines `Workflow`, which describes a workflow to the engine and replays it over a run's stored steps."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from superloop.model.journal import Journal, Step, StepKind
from superloop.model.run import Run
from superloop.model.settings import Settings
from superloop.model.status import Evidence
from superloop.model.text import one_line
from superloop.workflow.audit import AUDITOR
from superloop.workflow.evidence import evidence_of
from superloop.workflow.flow import Flow, StepMismatch, Suspend
from superloop.workflow.options import Options
from superloop.workflow.requests import Complete, Fail, Instruction, Outcome, Request
from superloop.workflow.role import Role
from superloop.workflow.view import View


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


class ReplayFailed(Exception):
    def __init__(self, detail: str, step: str | None = None) -> None:
        """`step` is the stored step that no longer fits, if one is to blame."""
        super().__init__(detail)
        self.step = step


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

    def roles_in(self, settings: Settings) -> list[Role[Any]]:
        return [*self.roles, AUDITOR] if settings.audit else [*self.roles]

    def replay(self, run: Run, journal: Journal) -> Replay:
        """Calls the body over the journal, and refuses an ending that the journal does not bear out."""
        view = View()
        trace: list[tuple[Request, Step]] = []
        try:
            outcome = self.body(Flow(run, journal, view, trace))
        except Suspend as suspended:
            return Replay(suspended.instruction, view)
        except StepMismatch as mismatch:
            step = mismatch.step
            fault = "is damaged" if step.kind is StepKind.DAMAGED else "is not what the workflow now asks for"
            raise ReplayFailed(f"The stored step {step.name} {fault}.", step.name) from None
        except Exception as error:
            detail = f"The workflow does not replay from this run's journal: {one_line(repr(error), 400)}"
            raise ReplayFailed(detail) from error
        if isinstance(outcome, Fail) and outcome.reason in self.reasons:
            return Replay(outcome, view)
        if not isinstance(outcome, Complete):
            raise ReplayFailed(
                f"The workflow ended in a way that it does not declare: {one_line(repr(outcome))}"
            )
        commit, carried = run.work.checked or run.work.commit, run.round.evidence if run.round else None
        if evidence := evidence_of(trace, run.settings, run.work.base, commit, carried):
            return Replay(outcome, view, evidence)
        raise ReplayFailed("The workflow asked to complete without evidence for its final commit.")

    def view(self, run: Run, journal: Journal) -> View:
        """Returns as much as there is to show, even of a run that no longer replays."""
        view = View()
        with suppress(Suspend, StepMismatch, Exception):
            self.body(Flow(run, journal, view, []))
        return view
