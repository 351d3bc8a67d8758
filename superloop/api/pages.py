"""Renders the dashboard's pages, from the templates that the report uses too."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from importlib import resources
from urllib.parse import urlencode

from superloop.api import cluster, run_files, runs, schedules, searching
from superloop.api.operations import OperationInfo
from superloop.api.searching import Search
from superloop.api.session import Session
from superloop.config.load import run_settings
from superloop.engine.control import deliveries
from superloop.model.display import Display
from superloop.model.run import Run, UnreadableRun
from superloop.model.status import Status
from superloop.model.text import masked
from superloop.reports.html import graph, review
from superloop.reports.html.buttons import buttons
from superloop.reports.html.changes import Change, changes
from superloop.reports.html.passwords import Passwords
from superloop.reports.html.rendering import render
from superloop.reports.html.rows import Row, group_of
from superloop.reports.html.timeline import spans
from superloop.store.runs import only_readable
from superloop.workflow import registry
from superloop.workspace.published import changed_files

MOST_LISTED = 50
MOST_GOING = 20
MOST_IN_BATCH = 300
MOST_LOG_LINES = 200


@dataclass(frozen=True)
class Pages:
    session: Session
    may_act: bool

    def overview(self) -> str:
        engine = self.session.engine
        listed, blocked, wanted = engine.worklist.first(MOST_LISTED)
        in_hand, unfinished = engine.runs.in_hand(MOST_GOING)
        latest = [run.id for run in runs.stored(self.session, limit=5)]
        found = engine.runs.many([*dict.fromkeys([*listed, *in_hand, *latest])])
        rows = [self._row(run) for run in only_readable(engine.runs.with_descendants(found))]
        at_work = {row.run.id for row in rows if row.run.status is Status.IN_PROGRESS}
        going = sorted(  # this is stable, so children stay below their parent
            (row for row in rows if row.group == "going"),
            key=lambda row: [*row.run.ancestors, row.run.id][0] not in at_work,
        )
        return self._page(
            "overview",
            rows,
            going=going,
            unfinished=max(unfinished - blocked, len(going)),
            unlisted=wanted - len(listed),
            listed={*listed, *in_hand},
            latest=[row for run_id in latest for row in rows if row.run.id == run_id],
            unreadable=[run for run in found if isinstance(run, UnreadableRun) and not run.cancelled],
            warnings=[
                *cluster.forge_waits(engine),
                *cluster.without_node(engine, [row.run for row in going]),
            ],
            operations=self._operations(row.run.id for row in rows),
            cluster=cluster.overview(self.session),
        )

    def listing(self, search: Search) -> str:
        found, cursor = searching.found(self.session, search)
        asked = search.model_dump(exclude_defaults=True, exclude={"cursor"})
        return self._page(
            "runs",
            [*map(self._row, only_readable(self.session.engine.runs.with_descendants(found)))],
            unreadable=[run for run in found if isinstance(run, UnreadableRun)],
            search=search,
            is_filtered=bool(asked),
            first=search.cursor is not None and f"/runs?{urlencode(asked)}",
            older=cursor is not None and f"/runs?{urlencode(asked | {'cursor': cursor})}",
            statuses=[*Status],
            workflows=registry.names(),
        )

    def run(self, name: str) -> str:
        engine, run = self.session.engine, self.session.find(name)
        journal = engine.runs.journal(run.id)
        row = replace(
            self._row(run), spans=spans(run, journal, engine.redis.now()), display=engine.display(run)
        )
        later = engine.runs.many(engine.runs.with_successors(run.id)[1:])
        return self._page(
            "run",
            [row],
            row=row,
            log=runs.log(self.session, run.id)[-MOST_LOG_LINES:],
            children=[*map(self._row, engine.runs.descendants(run))],
            notes=engine.runs.notes(run.id),
            files=changed_files(run, engine.workspace(run)),
            lineage=[*engine.runs.with_forerunners(run), *only_readable(later)],
            needs=[*only_readable(engine.runs.many([*map(engine.runs.latest_try, run.needs)]))],
            operations=self._operations([run.id]),
            has_files=self.may_act and run.placement.node == engine.home.node,
            is_stopping=engine.runs.stop_requested(run.id),
        )

    def diff(self, name: str) -> str:
        engine, run = self.session.engine, self.session.find(name)
        passwords = Passwords([run.target.location] if run.target.is_url else [])
        change = changes(engine, [run], passwords)[run.id]
        wider = changes(engine, [run], passwords, "--function-context")[run.id]
        row = replace(self._row(run), change=change)
        can_revise = (
            self.may_act and run.status.final and not (run.successor or run.parent) and change.files > 0
        )
        return self._page(
            "diff",
            [row],
            row=row,
            lines_of=partial(review.lines_of, wider=wider.listed),
            can_revise=can_revise,
        )

    def files(self, name: str) -> str:
        row = self._row(self.session.find(name))
        return self._page("files", [row], row=row, sizes=run_files.listing(self.session, name))

    def file(self, name: str, path: str) -> str:
        row, (text, is_cut) = self._row(self.session.find(name)), run_files.text(self.session, name, path)
        return self._page("file", [row], row=row, path=path, text=text, is_cut=is_cut)

    def batch(self, batch_id: str) -> str:
        engine = self.session.engine
        rows = [
            *map(self._row, only_readable(runs.stored(self.session, batch=batch_id, limit=MOST_IN_BATCH)))
        ]
        members = {row.run.id: row for row in rows}
        needs = {
            run_id: [need if need in members else engine.runs.latest_try(need) for need in row.run.needs]
            for run_id, row in members.items()
        }
        return self._page(
            "batch",
            rows,
            batch=engine.batches.get(batch_id),
            members=members,
            graph=graph.laid_out(needs),
            groups=Counter(row.group for row in rows),
            progress=engine.batches.progress(batch_id),
            spent=engine.batches.spent(batch_id),
            operations=self._operations([batch_id]),
        )

    def schedules(self) -> str:
        return self._page("schedules", [], schedules=schedules.listing(self.session))

    def new_run(self) -> str:
        session = self.session
        settings, known = run_settings(session.home, session.caller, {}), searching.known_targets(session)
        return self._page(
            "new",
            [],
            targets=searching.offered_targets(session),
            last={target: run.settings for target, run in known.items()},
            agents=searching.known_agents(session),
            workflows=registry.names(),
            settings=settings,
        )

    def _row(self, run: Run) -> Row:
        delivery = deliveries.as_last_seen(self.session.engine, run)
        group = group_of(run, delivery, retried=bool(run.successor))
        return Row(run, group, Change(), [], Display(), has_worker=True, delivery=delivery)

    def _operations(self, subjects: Iterable[str]) -> dict[str, OperationInfo]:
        found = self.session.engine.operations.latest_on([*subjects])
        return {subject: OperationInfo.of(operation) for subject, operation in found.items()}

    def _page(self, name: str, rows: list[Row], /, **values: object) -> str:
        shown = [row.run for row in rows]
        common = {"has_worker": cluster.has_worker(self.session), "now": self.session.engine.redis.now()}
        return render(
            f"dashboard/{name}.html.j2",
            shown,
            live=True,
            may_act=self.may_act,
            rows=rows,
            buttons=buttons,
            **common,
            **values,
        )


def message(title: str, text: str) -> str:
    return _public_page("message", title=title, text=masked(text))


def sign_in(next_page: str) -> str:
    return _public_page("sign-in", next=next_page)


def loading() -> str:
    return _public_page("loading")


def _public_page(name: str, **values: object) -> str:
    """Renders a page that needs no Redis, and shows nothing of any run."""
    return render(f"dashboard/{name}.html.j2", [], live=True, may_act=None, has_worker=True, **values)


def assets() -> dict[str, str]:
    folder = resources.files("superloop.reports.html") / "templates"
    parts = {
        "style.css": ["style.css.j2", "dashboard/style.css"],
        "app.js": ["dashboard/app.js"],
        "icon.svg": ["dashboard/icon.svg"],
    }
    return {name: "".join((folder / each).read_text("utf-8") for each in own) for name, own in parts.items()}
