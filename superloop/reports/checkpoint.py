"""CHECKPOINT.md: where a run stands, for whoever picks it up."""

from superloop.model.journal import Journal
from superloop.model.run import Run
from superloop.model.text import one_line, plain
from superloop.reports.logs import history
from superloop.reports.summary import iso


def render(run: Run, journal: Journal) -> str:
    ended = history(journal)
    sections = {
        "Completed": [step.name for step in journal.values() if step.done],
        "Current": [] if run.status.final else [run.job.step],
        "Next": [f"Resumes by itself at {iso(run.resume_at)}"] if run.resume_at else [],
        "Checkpoint": [f"commit {run.commit}"] if run.commit else [],
        "Issues": [
            f"{step.name}, attempt {attempt.number}: {attempt.ending.detail}"
            for step, attempt in ended
            if attempt.ending and attempt.counted_as != "success"
        ],
    }
    status = f"{run.status} ({run.reason}: {run.detail})" if run.reason else run.status
    lines = [f"Task: {run.settings.name or run.id}", f"Goal: {plain(run.goal)}", f"Status: {status}"]
    for title, items in sections.items():
        lines += ["", f"{title}:", *(f"- {one_line(item, 400)}" for item in items or ["(none)"])]
    return "\n".join(lines) + "\n"
