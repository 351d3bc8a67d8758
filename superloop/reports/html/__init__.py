"""Renders `superloop report`: one HTML page about many runs, with no script and no outside asset."""

from dataclasses import dataclass, field

from superloop.engine.control import deliveries
from superloop.engine.engine import Engine
from superloop.model.agent import Usage
from superloop.model.run import Run, UnreadableRun
from superloop.reports.html.changes import changes
from superloop.reports.html.passwords import Passwords
from superloop.reports.html.rendering import render
from superloop.reports.html.rows import Row, group_of
from superloop.reports.html.timeline import Scale, spans


@dataclass(frozen=True)
class Workers:
    """What keeps unfinished runs from going on."""

    are_down: bool = False
    missing_for: set[str] = field(default_factory=set)
    """The ids of the runs that no worker can take."""
    warnings: list[str] = field(default_factory=list)


def page(
    engine: Engine,
    runs: list[Run],
    unreadable: list[UnreadableRun],
    workers: Workers,
    *,
    launcher: str,
    since: float = 0,
    scope: str = "",
) -> str:
    """Renders the page. `runs` must come oldest first, which puts a run after those that it needs."""
    passwords = Passwords({run.target.location for run in runs if run.target.is_url})
    now, change_of, rows = engine.redis.now(), changes(engine, runs, passwords), []
    retried, delivery_of = {run.retry_of for run in runs}, deliveries.of_runs(engine, runs)
    for run in runs:
        journal, change = engine.runs.journal(run.id), change_of[run.id]
        group = group_of(run, delivery_of.get(run.id), retried=run.id in retried)
        display, has_worker = engine.display(run), run.id not in workers.missing_for
        rows.append(
            Row(run, group, change, spans(run, journal, now), display, has_worker, delivery_of.get(run.id))
        )
    return render(
        "page.html.j2",
        runs,
        launcher,
        live=False,
        rows=rows,
        scale=Scale.over([span for row in rows for span in row.spans], since) if rows else None,
        usage=sum((run.spending.usage for run in runs), Usage()),
        unpriced=sum(
            bool(run.spending.unpriced)
            or (run.spending.usage.calls > 0 and run.spending.usage.cost_usd is None)
            for run in runs
        ),
        now=now,
        scope=scope,
        unreadable=unreadable,
        workers=workers,
    )
