"""Defines the public models. Their keys are those of the commands' JSON, which later releases keep."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from pydantic import JsonValue

from superloop.api.masking import Public
from superloop.config.home import Home
from superloop.model.delivery import Delivery
from superloop.model.journal import Journal
from superloop.model.record import AgentRecord
from superloop.model.run import Run, UnreadableRun
from superloop.model.settings import DEFAULT_WORKFLOW
from superloop.model.status import Status
from superloop.record.manual import ManualRun

UNKNOWN = "UNKNOWN"
"""The status of a run that this release cannot read."""
LIVE_KEYS = {"delivery", "delivery_detail", "files", "successor", "pull_request"}
"""These are looked up when they are asked for, so a run's `state.json` lacks them."""


class Usage(Public, frozen=True):
    """A figure of None is unknown, which is not the same as 0."""

    calls: int
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None


NO_USAGE = Usage(calls=0, input_tokens=None, output_tokens=None, cost_usd=None)


class RunInfo(Public, frozen=True):
    """A run at one moment, with the keys of `status --json`."""

    id: str
    name: str | None
    batch: str | None
    workflow: str
    goal: str
    target: str
    status: str
    reason: str | None
    detail: str | None
    resume_at: datetime | None
    branch: str | None
    commit: str | None
    changed: bool
    evidence: str | None
    changed_tests: list[str] = []
    """The changed or lost tests that a completed run rests on, which a person or a reviewer accepted."""
    tests: str | None = None
    """What became of the tests at the latest gate, such as "3 mended, 412 still pass, 2 added"."""
    usage: Usage
    created_at: datetime
    ended_at: datetime | None
    node: str | None
    run_dir: Path
    workspace: Path
    answer: str | None = None
    """The JSON of a list of runs leaves this out, because it can be long."""
    repository: str | None = None
    base_branch: str | None = None
    delivery: str | None = None
    """Where the branch stands, such as `ready` or `merged`; None if the run has nothing to deliver."""
    delivery_detail: str | None = None
    forerunner: str | None = None
    successor: str | None = None
    sandbox: bool = False
    pull_request: dict[str, JsonValue] | None = None
    """Its `state`, `url`, `ci` and so on, if the run is to have one."""
    issue: str | None = None
    parent: str | None = None
    children: list[str] = []

    @classmethod
    def of(cls, run: Run, delivery: Delivery | None = None, **more: object) -> Self:
        fields = {
            "id": run.id,
            "name": run.settings.name,
            "batch": run.batch,
            "workflow": run.settings.workflow,
            "goal": run.goal,
            "target": str(run.target),
            "status": run.status,
            "reason": run.reason,
            "detail": run.detail,
            "resume_at": moment(run.resume_at),
            "branch": run.work.branch,
            "commit": run.work.commit or None,
            "changed": run.work.changed,
            "evidence": run.result.evidence,
            "changed_tests": run.result.changed_tests,
            "tests": run.result.gate and run.result.gate.tests_summary,
            "usage": run.usage,
            "created_at": moment(run.created_at),
            "ended_at": moment(run.ended_at),
            "node": None if run.any_node_may_claim else run.placement.node,
            "run_dir": run.placement.run_dir,
            "workspace": run.placement.workspace,
            "answer": run.result.answer,
            "repository": run.target.location,
            "base_branch": run.target.branch,
            "delivery": delivery and delivery.state,
            "delivery_detail": delivery and delivery.detail,
            "forerunner": run.retry_of,
            "successor": run.successor,
            "sandbox": run.settings.sandbox,
            "pull_request": run.pull,
            "parent": run.parent,
            "children": run.children,
            "issue": run.issue and run.issue.url,
        }
        return cls.model_validate(fields | more)

    @classmethod
    def of_any(cls, run: Run | UnreadableRun, home: Home, delivery: Delivery | None = None) -> Self:
        """Works like `of`, and gives an unreadable run the paths where this node would keep it."""
        if isinstance(run, Run):
            return cls.of(run, delivery)
        fields: dict[str, Any] = {
            "id": run.id,
            "workflow": "",
            "goal": run.goal,
            "target": "",
            "status": Status.CANCELLED if run.cancelled else UNKNOWN,
            "reason": run.reason,
            "detail": f"It {run.detail}",
            "changed": False,
            "usage": NO_USAGE,
            "created_at": moment(run.created_at),
            "run_dir": home.runs / run.id,
            "workspace": home.work(run.id),
        }
        return cls._from_known(fields)

    @classmethod
    def _from_known(cls, fields: dict[str, Any]) -> Self:
        """Builds the model from some of its fields. Each other one gets its default, or None."""
        required = [name for name, field in cls.model_fields.items() if field.is_required()]
        return cls.model_validate(dict.fromkeys(required) | fields)


class StepInfo(Public, frozen=True):
    name: str
    role: str
    status: str
    attempts: int
    strikes: int


class RunDetails(RunInfo, frozen=True):
    """A run with the keys of `status RUN --json`."""

    steps: list[StepInfo]
    agents: dict[str, str]
    credentials: dict[str, str]
    record: dict[str, JsonValue]
    needs: list[str]
    base: str | None
    files: dict[str, str] | None
    left_out: list[str]
    warnings: list[str]
    question: dict[str, JsonValue] | None
    last_words: str | None
    gate: dict[str, JsonValue] | None
    verdict: dict[str, JsonValue] | None

    @classmethod
    def with_steps(
        cls, run: Run, journal: Journal, delivery: Delivery | None = None, files: dict[str, str] | None = None
    ) -> Self:
        verdict = run.result.verdict
        return cls.of(
            run,
            delivery,
            steps=[
                StepInfo(
                    name=step.name,
                    role=step.role,
                    status=run.status_of(step),
                    attempts=len(step.attempts),
                    strikes=step.tally.strikes,
                )
                for step in journal.values()
            ],
            agents={role: agent.label for role, agent in run.agents.items()},
            credentials=run.spending.credentials,
            record=run.record,
            needs=run.needs,
            base=run.work.base or None,
            files=files,
            left_out=run.work.left_out,
            warnings=run.work.warnings,
            question=run.question,
            last_words=run.last_words,
            gate=run.result.gate,
            verdict=verdict and verdict.model_dump(mode="json") | {"passed": verdict.passed},
        )


class ManualRunInfo(RunInfo, frozen=True):
    """A run that an agent keeps by hand. Nothing is known of its calls or its changes."""

    changed: None  # type: ignore[assignment]
    steps: list[StepInfo]
    record: dict[str, JsonValue]

    @classmethod
    def at(cls, place: Path, run: ManualRun) -> Self:
        folder = place.parent.parent
        fields: dict[str, Any] = run.model_dump(
            mode="json", include={"id", "name", "goal", "status", "evidence"}
        ) | {
            "workflow": DEFAULT_WORKFLOW,
            "target": str(folder),
            "usage": NO_USAGE,
            "created_at": moment(run.created_at),
            "run_dir": place,
            "workspace": folder,
            "steps": [],
            "record": run.model_dump(mode="json", include={*AgentRecord.model_fields}),
        }
        return cls._from_known(fields)


class ScheduleInfo(Public, frozen=True):
    """The keys are those of `schedule list --json`. An unreadable schedule has only a name and a problem."""

    name: str
    when: str = ""
    timezone: str = ""
    goal: str = ""
    workflow: str = ""
    target: str = ""
    base: str | None = None
    node: str | None = None
    next: list[str] = []
    last_run: str | None = None
    last_status: str | None = None
    skipped: int = 0
    problem: str | None = None


def moment(time: float | None) -> datetime | None:
    return None if time is None else datetime.fromtimestamp(int(time), UTC)


class WatchInfo(Public, frozen=True):
    """The keys are those of `watch list --json`. An unreadable watch has only a name and a problem."""

    name: str
    repository: str = ""
    label: str = ""
    every: float = 0
    target: str = ""
    workflow: str = ""
    sandbox: bool = False
    node: str | None = None
    problem: str | None = None
