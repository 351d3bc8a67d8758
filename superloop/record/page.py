"""Renders CHECKPOINT.md, which says where a run stands for whoever picks it up."""

from collections.abc import Mapping
from datetime import datetime

from superloop.model.record import AgentRecord, Checkpoint, Error
from superloop.model.text import one_line, plain


def render(task: str, goal: str, status: str, record: AgentRecord, more: Mapping[str, list[str]]) -> str:
    """Returns the page's text. `more` holds extra items for the sections, by title."""
    sections = {
        "Completed": record.completed,
        "Current": record.current,
        "Next": record.to_come,
        "Checkpoint": [*map(checkpoint_line, record.checkpoints)],
        "Issues": [*map(error_line, record.errors)],
    }
    lines = [f"Task: {one_line(task)}", f"Goal: {plain(goal)}", f"Status: {status}"]
    for title, own in sections.items():
        items = [*own, *more.get(title, [])] or ["(none)"]
        lines += ["", f"{title}:", *(f"- {one_line(item, 1200)}" for item in items)]
    return "\n".join(lines) + "\n"


def checkpoint_line(checkpoint: Checkpoint) -> str:
    time = datetime.fromtimestamp(checkpoint.time).astimezone().isoformat(timespec="seconds")
    verified = f" (verified: {checkpoint.verification})" if checkpoint.verification else ""
    return f"{checkpoint.id}, {time}: {checkpoint.summary}{verified}"


def error_line(error: Error) -> str:
    said = f"{error.step}: {error.error}" if error.step else error.error
    return said + (f" (strategy: {error.strategy})" if error.strategy else "")
