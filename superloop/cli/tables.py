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
from superloop.model.agent import Pause
from superloop.model.run import Run
from superloop.model.status import Status
from superloop.model.text import listing, one_line, plain
from superloop.record.page import checkpoint_line
from superloop.reports.summary import step_status
from superloop.services import stack
from superloop.store import turns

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
        return Group(Text(f'No runs yet. `{launcher()} start "GOAL"` makes one.'), *_nodes(engine))
    table = _table("RUN", "STATUS", "STEP", "TIME", "CALLS", "COST", "GOAL")
    for run in runs:
        name = f"{run.settings.name}: " if run.settings.name else ""
        step = "" if run.status.final else run.job.step
        cells = (
            step,
            views.elapsed(run),
            str(run.usage.calls),
            views.cost(run.usage, run.unpriced),
            name + run.goal,
        )
        state = Text(views.state(run), style=COLOURS.get(run.status, ""))
        table.add_row(run.id, state, *(Text(one_line(cell, 60)) for cell in cells))
    return Group(table, *_nodes(engine), *_warnings(engine, runs))


def one_run(engine: Engine, run: Run) -> RenderableType:
    table = _table("STEP", "ROLE", "STATUS", "ATTEMPTS", "STRIKES")
    journal = engine.runs.journal(run.id)
    for step in journal.values():
        cells = step.name, step.role, step_status(run, step), len(step.attempts), step.tally.strikes
        table.add_row(*(Text(str(cell)) for cell in cells))
    facts = {"Goal": one_line(run.goal, 400), "Target": run.target, "Agents": views.agents(run)}
    facts |= {"Batch": run.batch or "", "Node": "" if run.is_free else run.node, "Folder": run.run_dir}
    head = "".join(f"{label + ':':7} {fact}\n" for label, fact in facts.items() if fact)
    foot = "\n" + views.conclusion(engine, run)
    own: list[RenderableType] = []
    if run.record.updated_at:
        record = run.record
        parts = {"done": record.completed[-10:], "now": record.current, "next": record.to_come[:10]}
        rows = [[when, line] for when, lines in parts.items() for line in lines]
        rows += [["checkpoint", checkpoint_line(checkpoint)] for checkpoint in record.checkpoints[-1:]]
        own += [Text(), _filled(["record", "by the agent's word"], rows)]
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


def _nodes(engine: Engine) -> list[RenderableType]:
    """Of an outside Redis. With the embedded one there is only this node."""
    nodes = engine.nodes.known().values() if engine.config.redis_url else []
    rows = [
        [n.id, n.host, "alive" if n.alive else "silent", str(n.slots), ", ".join(n.agents)] for n in nodes
    ]
    return [Text(), _filled(["node", "host", "state", "slots", "agents"], rows)] if rows else []


def _warnings(engine: Engine, runs: list[Run]) -> list[Text]:
    lines = [*map(_paused, turns.pauses(engine.redis))]
    nodes, waiting = engine.nodes.known(), [run for run in runs if not run.at_rest]
    alive = {node.id for node in nodes.values() if node.alive}
    if waiting and (not alive or (not engine.config.redis_url and stack.is_down(engine))):
        lines.append(f"No worker is running for unfinished work. `{launcher()} up` resumes it.")
    if engine.config.redis_url:
        for node in sorted({run.node for run in waiting if not run.can_move} - alive):
            ids = listing([run.id for run in waiting if run.node == node and not run.can_move])
            host = f" ({nodes[node].host})" if node in nodes else ""
            lines.append(f"Waiting for node {node}{host}, which has the files but no worker: {ids}.")
        for run in (run for run in waiting if run.is_free):
            names = {agent.name for agent in run.cast if agent.kind != "command" or agent.defined}
            if alive and not any(names.issubset(nodes[node].agents) for node in alive):
                lines.append(f"No node that is alive has all of these agents: {listing(sorted(names))}.")
    return [Text(plain(f"\n{line}"), style="yellow") for line in dict.fromkeys(lines)]


def _paused(pause: Pause) -> str:
    until = f"until {views.clock(pause.until)}" if pause.until > time.time() else "until a probe call works"
    return f"Agent {pause.agent} is paused ({pause.reason}) {until}. {pause.detail}"
