"""Renders `superloop report`: one HTML page about many runs, with no script and no outside asset."""

from dataclasses import dataclass, field

from jinja2 import Environment, PackageLoader, StrictUndefined

from superloop.engine.control import deliveries
from superloop.engine.engine import Engine
from superloop.model.agent import Usage
from superloop.model.checks import Guarded
from superloop.model.delivery import Delivery, DeliveryState
from superloop.model.display import Display
from superloop.model.durations import format_duration
from superloop.model.next_steps import NextStep, next_steps
from superloop.model.run import Run, UnreadableRun
from superloop.model.status import EVIDENCE, Status
from superloop.reports import wording
from superloop.reports.html.changes import Change, changes
from superloop.reports.html.markup import Filters
from superloop.reports.html.passwords import Passwords
from superloop.reports.html.patch import File, fitted
from superloop.reports.html.timeline import Scale, Span, local, spans

GUARDED_BYTES = 6000
GROUPS = {DeliveryState.READY: "ready", DeliveryState.CONFLICTS: "decide", DeliveryState.UNKNOWN: "decide"}


@dataclass(frozen=True)
class Workers:
    """What keeps unfinished runs from going on."""

    are_down: bool = False
    missing_for: set[str] = field(default_factory=set)
    """The ids of the runs that no worker can take."""
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Row:
    run: Run
    group: str
    change: Change
    spans: list[Span]
    display: Display
    has_worker: bool
    delivery: Delivery | None

    @property
    def next_steps(self) -> list[NextStep]:
        return next_steps(self.run, self.delivery)

    @property
    def scale(self) -> Scale:
        return Scale.over([span for span in self.spans if span.attempt])

    def files_of(self, guarded: Guarded) -> list[File]:
        """Returns the guarded files as the diff has them, or none if it does not have them all."""
        paths = set(map(self.run.target.from_root, guarded.files))
        found = [file for file in self.change.listed if file.lines and paths & {file.path, file.old_path}]
        if self.run.work.first_base or paths - {path for f in found for path in (f.path, f.old_path)}:
            return []
        return fitted(found, GUARDED_BYTES)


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
        group = _group(run, delivery_of.get(run.id), retried=run.id in retried)
        display, has_worker = engine.display(run), run.id not in workers.missing_for
        rows.append(
            Row(run, group, change, spans(run, journal, now), display, has_worker, delivery_of.get(run.id))
        )
    return (
        _templates(Filters(launcher, passwords))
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
            EVIDENCE=EVIDENCE,
            unreadable=unreadable,
            workers=workers,
        )
    )


def _group(run: Run, delivery: Delivery | None, *, retried: bool) -> str:
    if run.needs_attention:
        return "decide"
    if not run.status.final:
        return "going"
    if delivery:
        return GROUPS.get(delivery.state, "done")
    return "failed" if run.status is Status.FAILED and not (retried or run.is_done) else "done"


def _templates(filters: Filters) -> Environment:
    templates = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Every value passes through here, so no template can forget to hide a password.
        finalize=filters.finalize,
    )
    templates.filters |= {
        "one_line": filters.one_line,
        "clip": filters.clip,
        "code": filters.code,
        "file_name": filters.file_name,
        "command": filters.command,
        "sentences": filters.sentences,
        "format_duration": format_duration,
        "time": lambda time, form="%b %d %H:%M": local(time).strftime(form),
        "counted": lambda count, noun: f"{count:,} {noun}{'' if count == 1 else 's'}",
    }
    return templates
