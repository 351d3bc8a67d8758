"""`superloop status` lists the runs, or shows one."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text
from typer import Option

from superloop.api import cluster, runs
from superloop.api.errors import BadInput
from superloop.api.session import Session
from superloop.api.views import RunPage, RunRow
from superloop.cli.shared import options as o
from superloop.cli.shared import text
from superloop.cli.shared.terminal import as_typed, inform, launcher, show, show_json
from superloop.model.status import Status
from superloop.model.text import one_line, plain

LISTED = 50
COLOURS: dict[str, str] = {Status.COMPLETED: "green", Status.FAILED: "red", Status.BLOCKED: "yellow"}
PIPE_WIDTH = 4000


def command(
    run: o.MaybeRun = None,
    batch: o.Batch = None,
    watch: Annotated[bool, Option("--watch", help="Keep the view up to date.")] = False,
    as_json: o.Json = False,
    limit: Annotated[
        int | None, Option("--limit", min=1, metavar="N", help="The most runs to list (50; of a batch, all).")
    ] = None,
) -> None:
    if watch and as_json:
        raise BadInput("--watch does not go with --json.")
    if batch:
        o.one_of(run, batch)
    else:
        limit = limit or LISTED
    with Session(inform=inform) as session:
        if run is not None:
            _show_one(session, run, watch=watch, as_json=as_json)
        elif as_json:
            show_json(
                [info.as_json(exclude={"answer"}) for info in runs.listing(session, limit=limit, batch=batch)]
            )
        else:
            _display(lambda: _all_runs(session, runs.rows(session, limit=limit, batch=batch)), watch=watch)


def _show_one(session: Session, name: str, *, watch: bool, as_json: bool) -> None:
    if name and (manual := runs.manual_run(session, name)):
        info, page = manual
        if as_json:
            show_json(info.as_json())
        else:
            show(page.rstrip())
    elif as_json:
        show_json(runs.details(session, name).as_json())
    else:
        run_id = runs.get(session, name).info.id
        _display(lambda: _one_run(session, runs.page(session, run_id)), watch=watch)


def _display(draw: Callable[[], RenderableType], *, watch: bool) -> None:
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


def _all_runs(session: Session, rows: list[RunRow]) -> RenderableType:
    if not rows:
        return Group(
            Text(f'No runs yet. `{launcher()} start "GOAL"` makes one.'),
            *_nodes(session),
            *_warnings(session, []),
        )
    table = _table(["run", "status", "now", "repository", "time", "calls", "cost", "goal"], [])
    for row in rows:
        info = row.info
        title = f"{name}: {info.goal}" if (name := info.name or row.part) else info.goal
        where = (row.pull_state or info.delivery or "").replace("_", " ") if row.has_ended else row.step
        cells = where, row.place, row.elapsed, str(info.usage.calls), row.cost, title
        state = Text(plain(row.state), style=COLOURS.get(info.status, ""))
        table.add_row(text.nested(row), state, *(Text(one_line(cell, 60)) for cell in cells))
    return Group(table, *_nodes(session), *_warnings(session, rows))


def _one_run(session: Session, page: RunPage) -> RenderableType:
    info = page.row.info
    facts = {
        "Goal": one_line(info.goal, 400),
        "Target": info.target,
        "Issue": info.issue,
        "Base": page.base,
        "Child" if info.parent else "Round": page.follows,
        "Agents": page.row.agents,
        "Sandbox": page.sandbox,
        "Batch": info.batch,
        "Node": info.node,
        "Folder": info.run_dir,
    }
    steps = [
        [step.name, step.role, step.status, str(step.attempts), str(step.strikes)] for step in page.steps
    ]
    parts: list[RenderableType] = [
        Text(plain("".join(f"{label + ':':7} {fact}\n" for label, fact in facts.items() if fact))),
        _table(["step", "role", "status", "attempts", "strikes"], steps),
    ]
    if page.record:
        parts += [Text(), _table(["record", "by the agent's word"], page.record)]
    for title, table in page.tables.items():
        parts += [Text(f"\n{one_line(title)}", style="bold"), _table(table.headings, table.rows)]
    return Group(*parts, Text(plain(f"\n{text.conclusion(page)}")), *_warnings(session, [page.row]))


def _table(headings: list[str], rows: list[list[str]]) -> Table:
    table = Table(*(heading.upper() for heading in headings), box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    for row in rows:
        table.add_row(*(Text(one_line(cell)) for cell in row))
    return table


def _nodes(session: Session) -> list[RenderableType]:
    rows = [
        [node.id, node.host, "alive" if node.alive else "silent", str(node.slots), ", ".join(node.agents)]
        for node in cluster.nodes(session)
    ]
    return [Text(), _table(["node", "host", "state", "slots", "agents"], rows)] if rows else []


def _warnings(session: Session, rows: list[RunRow]) -> list[Text]:
    lines = cluster.warnings(session, [row.info.id for row in rows if not row.has_ended])
    return [Text(f"\n{as_typed(line)}", style="yellow") for line in lines]
