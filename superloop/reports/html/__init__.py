"""Renders `superloop report`: one HTML page about many runs, with no script and no outside asset."""

from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from superloop.engine.engine import Engine
from superloop.model.agent import Usage
from superloop.model.display import Table
from superloop.model.durations import format_duration
from superloop.model.run import Run, UnreadableRun
from superloop.model.status import Status
from superloop.model.text import clip, one_line, plain
from superloop.reports import wording
from superloop.reports.html.changes import Change, changes
from superloop.reports.html.timeline import Scale, Span, local, spans


@dataclass(frozen=True)
class Row:
    run: Run
    group: str
    change: Change
    spans: list[Span]
    tables: dict[str, Table]

    @property
    def scale(self) -> Scale:
        return Scale.over([span for span in self.spans if span.attempt])


def page(
    engine: Engine, runs: list[Run], unreadable: list[UnreadableRun], *, since: float = 0, scope: str = ""
) -> str:
    """Renders the page. `runs` must come oldest first, which puts a run after those that it needs."""
    now, change_of, rows = engine.redis.now(), changes(engine, runs), []
    retried = {run.retry_of for run in runs}
    for run in runs:
        journal, change = engine.runs.journal(run.id), change_of[run.id]
        group = _group(run, change, retried=run.id in retried)
        rows.append(Row(run, group, change, spans(run, journal, now), engine.display(run).tables))
    return (
        _templates()
        .get_template("page.html.j2")
        .render(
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
            words=wording,
            unreadable=unreadable,
        )
    )


def _group(run: Run, change: Change, *, retried: bool) -> str:
    if run.needs_attention:
        return "decide"
    if not run.status.final:
        return "going"
    if run.status is Status.FAILED and not retried:
        return "failed"
    if run.status is Status.COMPLETED and run.work.changed and run.work.branch and not change.merged:
        return "ready"
    return "done"


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Every value passes through here, so no template can forget to hide a password.
        finalize=lambda value: value if isinstance(value, Markup) else plain(str(value)),
    )
    templates.filters |= {
        "one_line": lambda text, width: one_line(plain(text), width),
        "clip": lambda text, size: clip(plain(text), size),
        "format_duration": format_duration,
        "time": lambda time, form="%b %d %H:%M": local(time).strftime(form),
        "counted": lambda count, noun: f"{count:,} {noun}{'' if count == 1 else 's'}",
    }
    return templates
