"""A run as `status --json` prints it. These keys are public."""

from datetime import UTC, datetime
from pathlib import Path

from pydantic import JsonValue

from superloop.model.agent import Usage
from superloop.model.journal import Journal, Step
from superloop.model.record import Record
from superloop.model.run import Run
from superloop.model.status import Status
from superloop.model.text import plain
from superloop.record.kept import Kept

Json = dict[str, JsonValue]


def iso(time: float | None) -> str | None:
    return None if time is None else datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")


def summary(run: Run) -> Json:
    return {
        "id": run.id,
        "name": run.settings.name,
        "batch": run.batch,
        "workflow": run.settings.workflow,
        "goal": run.goal,
        "target": plain(str(run.target)),
        "status": run.status,
        "reason": run.reason,
        "detail": run.detail,
        "resume_at": iso(run.resume_at),
        "branch": run.branch,
        "commit": run.commit,
        "changed": run.changed,
        "evidence": run.evidence,
        "usage": run.usage.model_dump(),
        "created_at": iso(run.created_at),
        "ended_at": iso(run.ended_at),
        "node": None if run.is_free else run.node,
        "run_dir": str(run.run_dir),
        "workspace": str(run.workspace),
    }


def details(run: Run, journal: Journal) -> Json:
    steps: list[JsonValue] = [
        {
            "name": step.name,
            "role": step.role,
            "status": step_status(run, step),
            "attempts": len(step.attempts),
            "strikes": step.tally.strikes,
        }
        for step in journal.values()
    ]
    return summary(run) | {
        "steps": steps,
        "agents": {role: agent.label for role, agent in run.agents.items()},
        "credentials": {**run.credentials},
        "record": run.record.model_dump(mode="json"),
        "needs": [*run.needs],
        "answer": run.answer,
        "question": run.question.model_dump() if run.question else None,
        "gate": run.gate.model_dump(mode="json") if run.gate else None,
        "verdict": run.verdict.model_dump(mode="json") | {"passed": run.verdict.passed}
        if run.verdict
        else None,
    }


def step_status(run: Run, step: Step) -> Status:
    if step.done:
        return Status.COMPLETED
    return run.status if step.name == run.job.step else Status.PENDING


def of_kept(kept: Kept, place: Path) -> Json:
    """A hand-kept run, with the same keys. Nothing is known of its calls or its changes."""
    folder = str(place.parent.parent)
    unknown = ("batch", "reason", "detail", "resume_at", "branch", "commit", "changed", "ended_at", "node")
    return {
        **kept.model_dump(mode="json", include={"id", "name", "goal", "status", "evidence"}),
        **dict.fromkeys(unknown),
        "workflow": "task",
        "target": folder,
        "usage": Usage().model_dump(),
        "created_at": iso(kept.created_at),
        "run_dir": str(place),
        "workspace": folder,
        "steps": [],
        "record": kept.model_dump(mode="json", include={*Record.model_fields}),
    }
