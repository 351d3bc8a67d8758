"""What `status` draws."""

import time
from collections.abc import Callable
from contextlib import suppress

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from superloop.cli import views
from superloop.cli.terminal import launcher
from superloop.engine.engine import Engine
from superloop.model.run import Run
from superloop.model.status import Status
from superloop.model.text import one_line, plain
from superloop.reports.summary import step_status
from superloop.services import stack

COLOURS = {Status.COMPLETED: "green", Status.FAILED: "red", Status.BLOCKED: "yellow"}
PIPE_WIDTH = 4000


def display(draw: Callable[[], RenderableType], *, watch: bool) -> None:
    console = Console() if Console().is_terminal else Console(width=PIPE_WIDTH)
    if not watch:
        console.print(draw())
        return
    with suppress(KeyboardInterrupt), Live(console=console, auto_refresh=False) as live:
        while True:
            if console.is_terminal:
                live.update(draw(), refresh=True)
            else:
                console.print(draw())
            time.sleep(1)


def all_runs(engine: Engine, runs: list[Run]) -> RenderableType:
    if not runs:
        return Text(f'No runs yet. `{launcher()} start "GOAL"` makes one.')
    table = _table("RUN", "STATUS", "STEP", "TIME", "CALLS", "COST", "GOAL")
    for run in runs:
        name = f"{run.settings.name}: " if run.settings.name else ""
        step = "" if run.status.final else run.job.step
        cells = step, views.elapsed(run), str(run.usage.calls), views.cost(run.usage), name + run.goal
        state = Text(views.state(run), style=COLOURS.get(run.status, ""))
        table.add_row(run.id, state, *(Text(one_line(cell, 60)) for cell in cells))
    return Group(table, *_warnings(engine, runs))


def one_run(engine: Engine, run: Run) -> RenderableType:
    table = _table("STEP", "ROLE", "STATUS", "ATTEMPTS", "STRIKES")
    journal = engine.runs.journal(run.id)
    for step in journal.values():
        cells = step.name, step.role, step_status(run, step), len(step.attempts), step.tally.strikes
        table.add_row(*(Text(str(cell)) for cell in cells))
    head = f"Goal:   {one_line(run.goal, 400)}\nTarget: {run.target}\nFolder: {run.run_dir}\n"
    foot = "\n" + views.conclusion(engine, run)
    own: list[RenderableType] = []
    for title, shown in engine.workflows[run.settings.workflow].view(run, journal).tables.items():
        own += [Text(f"\n{one_line(title)}", style="bold"), _filled(shown.headings, shown.rows)]
    return Group(Text(plain(head)), table, *own, Text(plain(foot)), *_warnings(engine, [run]))


def _table(*headings: str) -> Table:
    table = Table(*headings, box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    return table


def _filled(headings: list[str], rows: list[list[str]]) -> Table:
    table = _table(*(heading.upper() for heading in headings))
    for row in rows:
        table.add_row(*(Text(one_line(cell)) for cell in row))
    return table


def _warnings(engine: Engine, runs: list[Run]) -> list[Text]:
    nodes = {run.node for run in runs if not run.at_rest}
    down = not engine.config.redis_url and stack.is_down(engine)
    if any(down or not stack.has_worker(engine, node) for node in nodes):
        return [
            Text(f"\nNo worker is running for unfinished work. `{launcher()} up` resumes it.", style="yellow")
        ]
    return []
