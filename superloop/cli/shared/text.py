"""Lays out a run, a log entry and a question as lines of text."""

import os
import time

from superloop.api.merging import MergeResult
from superloop.api.views import LogEntry, RunPage, RunRow
from superloop.cli.shared.terminal import launcher
from superloop.model.durations import clock_time, format_duration
from superloop.model.events import Kind
from superloop.model.next_steps import NextStep
from superloop.model.question import Question
from superloop.model.status import Status
from superloop.model.text import one_line


def log_line(entry: LogEntry) -> str:
    """Formats a log entry. An agent's lines are all marked, so that none can pass for superloop's own."""
    mark = {Kind.ENGINE: "", Kind.TOOL: "  > "}.get(entry.kind, "  | ")
    return "\n".join(f"{clock_time(entry.time)} {mark}{line}" for line in entry.text.split("\n"))


def outcome(page: RunPage) -> str:
    """Says what changed, and on what evidence."""
    row, info = page.row, page.row.info
    delivery = info.delivery and f"{info.delivery.replace('_', ' ')}. {info.delivery_detail}"
    facts = [
        *(("Tests", f"changed, and accepted: {change}") for change in page.changed_tests),
        ("Why", None if row.question else info.detail),
        ("It said", page.last_words and one_line(page.last_words, 1000)),
        ("Changed", page.changed),
        ("Left out", page.left_out),
        ("Branch", info.branch),
        ("PR", row.pull_request),
        ("Delivery", None if row.pull_state else delivery),
        ("Evidence", page.evidence),
    ]
    facts += [("Child", _child(each, row.depth + 1)) for each in page.children]
    facts += [("Check", check) for check in page.checks]
    if "SUPERLOOP_RUN" not in os.environ:  # otherwise an agent, or code that it wrote, is asking
        facts += [("Hidden", check) for check in page.hidden_checks]
    facts += [("Warning", warning) for warning in page.warnings]
    facts += [(kind, text) for kind, texts in page.remarks.items() for text in texts]
    facts.append(("Spent", f"{row.elapsed}, {row.spent}"))
    if info.resume_at and info.status == Status.BLOCKED:
        wakes = info.resume_at.timestamp()
        facts.append(
            ("Wakes", f"by itself at {clock_time(wakes)}, in {format_duration(wakes - time.time())}")
        )
    lines = [f"{info.answer}\n"] if info.answer else []
    lines.append(f"Run {info.id} is {row.state}.")
    lines += [f"  {label + ':':9} {fact}" for label, fact in facts if fact]
    return "\n".join(lines)


def nested(row: RunRow, top: int = 0) -> str:
    """Returns a run's id, indented under its parent's."""
    depth = row.depth - top
    return f"{'  ' * (depth - 1)}└ {row.info.id}" if depth > 0 else row.info.id


def _child(row: RunRow, top: int) -> str:
    return f"{nested(row, top)} {one_line(row.part or '', 60)}, by {row.workers}: {row.state}; {row.spent}"


def conclusion(page: RunPage) -> str:
    """Gives the outcome, and what to type next."""
    lines = [outcome(page)]
    if page.matter:
        lines += ["", page.matter.rstrip(), ""]
    return "\n".join([*lines, commands(page.next_steps)])


def commands(steps: list[NextStep]) -> str:
    width = max(len(step.words) for step in steps)
    return "\n".join(["Next:", *(f"  {launcher()} {step.words:{width}}  # {step.why}" for step in steps)])


def asked(question: Question) -> str:
    numbered = (f"  {n}. {key}: {meaning}" for n, (key, meaning) in enumerate(question.explained.items(), 1))
    return "\n".join(["", question.text, "", *numbered])


def merged(result: MergeResult) -> str:
    if result.set_aside:
        return f"Set aside {result.title}: {result.set_aside}"
    head = f"Merged {result.branch} into {result.into}, which is now at {result.commit[:8]}."
    if not result.changed:
        head = f"{result.into} already has all of {result.branch}."
    return "\n  ".join([head, *result.notes])
