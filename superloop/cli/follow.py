"""Follows a run as it works."""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

from rich.console import Console
from rich.live import Live
from rich.text import Text

from superloop.cli import closing, views
from superloop.cli.terminal import show, tell
from superloop.engine import control
from superloop.engine.engine import Engine
from superloop.model.durations import spell
from superloop.model.errors import BadInput
from superloop.model.events import Kind, Logged
from superloop.model.question import Question
from superloop.model.run import Run
from superloop.model.text import one_line, plain
from superloop.services import stack
from superloop.services.connect import polled

PIPED_LINE_SECONDS = 10


def see_to_workers(engine: Engine, node: str | None) -> None:
    """None stands for any node."""
    if stack.ensure_worked_on(engine):
        tell("Started the local stack. `superloop up` shows Flower's address; `superloop down` stops it.")
    elif engine.config.redis_url and not stack.has_worker(engine, node):
        tell("Note: no worker that can take this is running, so it will wait. `superloop up` starts one.")


def _settled(run: Run) -> bool:
    return run.status.final or run.needs_attention


def updates(
    engine: Engine, run_id: str, until: Callable[[Run], bool] = _settled, after: str = "0"
) -> Iterator[tuple[Run, list[Logged]]]:
    """The run, and its new events."""
    for run in polled(engine, lambda: engine.runs.get(run_id)):
        events = next(polled(engine, partial(engine.runs.events, run_id, after)))
        after = events[-1].cursor if events else after
        yield run, events
        if until(run):
            return


def until_settled(engine: Engine, run_id: str, *, verbose: bool, after: str = "0") -> Run:
    """Shows events, and a line of state: kept up to date on a terminal, repeated now and then in a pipe."""
    console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
    doing, printed, printed_at = "", ("", ""), 0.0
    with Live(console=console, transient=True, auto_refresh=False) as live:
        for run, events in updates(engine, run_id, after=after):
            for logged in events:
                by_engine = logged.event.kind is Kind.ENGINE
                doing = "" if by_engine else one_line(logged.event.text, 120)
                if by_engine or verbose:
                    console.print(plain(views.log_line(logged)), style=None if by_engine else "dim")
            head = f"{run.job.step} · strikes {run.strikes}/3 · {views.spent(run.usage, run.unpriced)}"
            line = (
                f"[{spell(time.time() - (run.started_at or run.created_at))}] {head} · {doing or run.status}"
            )
            due = printed[0] != head or not printed[1] or time.monotonic() > printed_at + PIPED_LINE_SECONDS
            if console.is_terminal:
                live.update(Text(line, style="bold", no_wrap=True, overflow="ellipsis"), refresh=True)
            elif not verbose and not _settled(run) and printed != (head, doing) and due:
                console.print(line)
                printed, printed_at = (head, doing), time.monotonic()
    return run


def _ask(engine: Engine, run: Run, question: Question) -> None:
    tell(views.asked(question))
    while engine.runs.get(run.id).question == question:
        tell("Your choice, and then any words of your own:")
        typed, _, note = input().strip().partition(" ")
        try:
            control.answer(engine, run, typed, note)
        except BadInput as mistake:
            tell(str(mistake))


def to_the_end(engine: Engine, run: Run, *, verbose: bool, after: str = "0") -> int:
    tell(f"Run {run.id}: {one_line(run.goal, 80)}")
    tell(f"Agents: {views.agents(run)}")
    try:
        run = until_settled(engine, run.id, verbose=verbose, after=after)
        while run.question and sys.stdin.isatty() and sys.stderr.isatty():
            after = engine.runs.events(run.id)[-1].cursor
            _ask(engine, run, run.question)
            run = until_settled(engine, run.id, verbose=verbose, after=after)
    except (KeyboardInterrupt, EOFError):
        tell(f"\nIt goes on. `superloop logs -f {run.id}` follows it; `superloop cancel {run.id}` ends it.")
        return 130
    show(views.conclusion(engine, run))
    closing.offer(engine, run)
    return views.exit_code(run)
