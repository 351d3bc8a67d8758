"""Renders a queued run's CHECKPOINT.md from its agent's record and from what the engine knows."""

from superloop.model.journal import Journal
from superloop.model.run import Run
from superloop.record import page
from superloop.reports.logs import history, iso


def render(run: Run, journal: Journal) -> str:
    ended = history(journal)
    sections = {
        "Completed": [f"step {step.name}" for step in journal.values() if step.done],
        "Current": [] if run.status.final else [f"step {run.job.step}"],
        "Next": [f"Resumes by itself at {iso(run.resume_at)}"] if run.resume_at else [],
        "Checkpoint": [f"commit {run.work.commit}"] if run.work.commit else [],
        "Issues": [
            f"{step.name}, attempt {attempt.number}: {attempt.ending.detail}"
            for step, attempt in ended
            if attempt.ending and attempt.counted_as != "success"
        ],
    }
    status = f"{run.status} ({run.reason}: {run.detail})" if run.reason else run.status
    return page.render(run.settings.name or run.id, run.goal, status, run.record, sections)
