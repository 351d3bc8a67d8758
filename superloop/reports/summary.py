"""A run as `status --json` prints it. These keys are public."""

from datetime import UTC, datetime

from pydantic import JsonValue

from superloop.model.journal import Journal, Step
from superloop.model.run import Run
from superloop.model.status import Status
from superloop.model.text import plain

Json = dict[str, JsonValue]


def iso(time: float | None) -> str | None:
    return None if time is None else datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")


def summary(run: Run) -> Json:
    return {
        "id": run.id,
        "name": run.settings.name,
        "batch": None,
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
