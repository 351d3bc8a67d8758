"""Defines what front ends show of a run: the stable models, and display text that may change."""

from typing import Self

from superloop.api.masking import Public
from superloop.api.models import RunDetails, RunInfo, StepInfo
from superloop.config.home import Home
from superloop.engine.control import deliveries
from superloop.engine.engine import Engine
from superloop.model.delivery import Delivery
from superloop.model.display import Display, Table
from superloop.model.events import Kind
from superloop.model.next_steps import NextStep, next_steps, unaccepted
from superloop.model.question import Question
from superloop.model.record import AgentRecord
from superloop.model.run import Run, UnreadableRun
from superloop.model.status import EVIDENCE, Status
from superloop.model.text import listing
from superloop.record.page import checkpoint_line
from superloop.reports import wording
from superloop.workspace.published import changed_files


class RunRow(Public, frozen=True):
    """A summary of a run, for lists and live views. Building it needs no further Redis or git call."""

    info: RunInfo
    state: str
    step: str = ""
    depth: int = 0
    part: str | None = None
    """The step of its parent that started it."""
    strikes: int = 0
    started_at: float | None = None
    elapsed: str = "-"
    cost: str = "unknown"
    spent: str = ""
    agents: str = ""
    workers: str = ""
    place: str = ""
    pull_state: str | None = None
    pull_request: str | None = None
    question: Question | None = None
    verbose: bool = False
    has_ended: bool = False
    at_rest: bool = True
    needs_attention: bool = True

    @classmethod
    def of(cls, run: Run | UnreadableRun, home: Home, delivery: Delivery | None = None) -> Self:
        info = RunInfo.of_any(run, home, delivery)
        if isinstance(run, UnreadableRun):
            return cls(info=info, state=f"{info.status} ({info.reason})", has_ended=run.cancelled)
        usage, unpriced = run.usage, run.spending.unpriced
        return cls(
            info=info,
            state=wording.state(run),
            step=run.job.step,
            depth=len(run.ancestors),
            part=run.parentage.step if run.parentage else None,
            strikes=run.strikes,
            started_at=run.started_at,
            elapsed=wording.elapsed(run),
            cost=wording.cost(usage, unpriced),
            spent=wording.spent(usage, unpriced),
            agents=wording.agents(run),
            workers=wording.workers(run),
            place=wording.place(run),
            pull_state=wording.pull_state(run),
            pull_request=wording.pull_request(run),
            question=run.question,
            verbose=run.settings.verbose,
            has_ended=run.status.final,
            at_rest=run.at_rest,
            needs_attention=run.needs_attention,
        )


class RunPage(Public, frozen=True):
    """All that is shown of one run."""

    row: RunRow
    steps: list[StepInfo]
    children: list[RunRow]
    """Its descendants, each after its parent."""
    base: str | None
    follows: str | None
    sandbox: str
    changed: str
    left_out: str
    warnings: list[str]
    remarks: dict[str, list[str]]
    evidence: str | None
    changed_tests: list[str]
    checks: list[str]
    hidden_checks: list[str]
    """These are for a person, so a front end must not show them to an agent."""
    last_words: str | None
    matter: str | None
    """The question or the diff on which a person must decide."""
    next_steps: list[NextStep]
    record: list[list[str]]
    tables: dict[str, Table]
    branch_question: Question | None
    """What to ask a person who has followed the run to its end, if its workflow wants that."""

    @classmethod
    def of(cls, engine: Engine, run: Run) -> Self:
        display, evidence, gate = engine.display(run), run.result.evidence, run.result.gate
        matter = run.question.text if run.question else None
        delivery = deliveries.of_run(engine, run)
        if guarded := unaccepted(run):
            matter = guarded.diff
        return cls(
            row=RunRow.of(run, engine.home, delivery),
            steps=RunDetails.with_steps(run, engine.runs.journal(run.id)).steps,
            children=[RunRow.of(each, engine.home) for each in engine.runs.descendants(run)],
            base=wording.base(run),
            follows=wording.follows(run),
            sandbox=wording.sandbox(run),
            left_out=listing(run.work.left_out),
            warnings=run.work.warnings,
            remarks=display.remarks,
            changed=_changed(engine, run, display),
            evidence=evidence and f"{evidence}: {EVIDENCE[evidence]}",
            changed_tests=[f"{listing(each.names)}. {each.finding}" for each in run.result.accepted],
            checks=[*map(wording.check, gate.results)] if gate else [],
            hidden_checks=[
                result.summary if result.passed else f"{result.summary}:\n{result.output}"
                for result in run.result.hidden
            ],
            last_words=run.last_words,
            matter=matter,
            next_steps=next_steps(run, delivery),
            record=_record_rows(run.record),
            tables=display.tables,
            branch_question=_branch_question(run) if display.asks_about_branch else None,
        )


class LogEntry(Public, frozen=True):
    cursor: str
    time: float
    kind: Kind
    text: str


def _changed(engine: Engine, run: Run, display: Display) -> str:
    if not run.work.changed:
        return "nothing" if run.status.final else "nothing committed so far"
    if run.work.adds_nothing:
        return f"nothing since run {run.retry_of}"
    if (files := changed_files(run, engine.workspace(run))) is None:
        return f"see commit {run.work.commit}"
    return wording.changes(files, display.folded)


def _record_rows(record: AgentRecord) -> list[list[str]]:
    if not record.updated_at:
        return []
    parts = {
        "done": record.completed[-10:],
        "now": record.current,
        "next": record.to_come[:10],
        "checkpoint": [*map(checkpoint_line, record.checkpoints[-1:])],
    }
    return [[when, line] for when, lines in parts.items() for line in lines]


def _branch_question(run: Run) -> Question | None:
    if not (run.status.final and run.work.branch) or run.pull:
        return None
    choices = {"keep": "leave the branch as it is"}
    if run.status is Status.COMPLETED and run.target.branch:
        choices["merge"] = f"check it, and merge it into {run.target.branch}"
    choices["clean"] = "delete the branch, with all its work, and the workspace"
    return Question(text=f"What is to become of {run.work.branch}?", choices=choices)
