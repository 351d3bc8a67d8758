"""Follows a run as it works, and asks its questions of a person at the terminal."""

import sys
import time

from rich.console import Console
from rich.live import Live
from rich.text import Text

from superloop.api import finishing, merging, runs, steering
from superloop.api.errors import BadInput
from superloop.api.session import Session
from superloop.api.views import RunRow
from superloop.cli.shared import exit_codes, text
from superloop.cli.shared.terminal import inform, show
from superloop.model.durations import format_duration
from superloop.model.events import Kind
from superloop.model.question import Question
from superloop.model.status import STRIKES
from superloop.model.text import one_line, plain

PIPED_LINE_SECONDS = 10


def launched(session: Session, row: RunRow, *, detach: bool, verbose: bool, after: str = "0") -> int:
    """Prints the id of a run that has been queued, or follows it to its end. Returns the exit code."""
    run_id = row.info.id
    if detach:
        show(run_id)
        return 0
    inform(f"Run {run_id}: {one_line(row.info.goal, 80)}")
    inform(f"Agents: {row.agents}")
    is_attended = sys.stdin.isatty() and sys.stderr.isatty()
    try:
        row = until_settled(session, run_id, verbose=verbose, after=after)
        while row.question and is_attended:
            after = runs.log(session, run_id)[-1].cursor
            _ask(session, run_id, row.question)
            row = until_settled(session, run_id, verbose=verbose, after=after)
    except (KeyboardInterrupt, EOFError):
        inform(f"\nIt goes on. `superloop logs -f {run_id}` follows it; `superloop cancel {run_id}` ends it.")
        return exit_codes.INTERRUPTED
    runs.await_pull_request(session, run_id)
    page = runs.page(session, run_id)
    show(text.conclusion(page))
    if page.branch_question and is_attended:
        _settle_branch(session, page.row, page.branch_question)
    return exit_codes.of(row)


def until_settled(session: Session, run_id: str, *, verbose: bool, after: str = "0") -> RunRow:
    """Shows the log and a status line until the run ends or needs a person, and returns the run."""
    console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
    doing, printed, printed_at = "", ("", ""), 0.0
    with Live(console=console, transient=True, auto_refresh=False) as live:
        for row, entries in runs.follow(session, run_id, after):
            for entry in entries:
                if entry.kind is Kind.SAID and entry.text.startswith('{"'):
                    continue  # an answer in JSON is meant for the workflow, and `logs` still shows it
                by_engine = entry.kind is Kind.ENGINE
                doing = "" if by_engine else one_line(entry.text, 120)
                if by_engine or verbose:
                    console.print(plain(text.log_line(entry)), style=None if by_engine else "dim")
            head = f"{row.step} · strikes {row.strikes}/{STRIKES} · {row.spent}"
            began = row.started_at or row.info.created_at.timestamp()
            line = f"[{format_duration(time.time() - began)}] {head} · {doing or row.info.status}"
            is_due = (
                printed[0] != head or not printed[1] or time.monotonic() > printed_at + PIPED_LINE_SECONDS
            )
            if console.is_terminal:
                live.update(Text(line, style="bold", no_wrap=True, overflow="ellipsis"), refresh=True)
            elif (
                is_due and printed != (head, doing) and not (verbose or row.has_ended or row.needs_attention)
            ):
                console.print(line)
                printed, printed_at = (head, doing), time.monotonic()
    return row


def _ask(session: Session, run_id: str, question: Question) -> None:
    inform(text.asked(question))
    while runs.get(session, run_id).question == question:
        inform("Your choice, and then any words of your own:")
        typed, _, note = input().strip().partition(" ")
        if runs.get(session, run_id).question != question:
            inform("That question has been answered elsewhere meanwhile.")
            return
        try:
            steering.answer(session, run_id, typed, note)
        except BadInput as mistake:
            inform(str(mistake))


def _settle_branch(session: Session, row: RunRow, question: Question) -> None:
    match _choose_or_keep(question):
        case "merge":
            show(text.merged(merging.merge(session, row.info.id)))
        case "clean":
            finishing.discard(session, row.info.id)
            show(f"Deleted {row.info.branch}, which was at {row.info.commit}, and the run's workspace.")
        case _:
            show(f"Kept {row.info.branch}.")


def _choose_or_keep(question: Question) -> str:
    inform(text.asked(question))
    while True:
        inform("Your choice (Enter keeps it):")
        try:
            return question.choose(input().strip() or "keep").key
        except BadInput as mistake:
            inform(str(mistake))
        except (KeyboardInterrupt, EOFError):
            return "keep"
