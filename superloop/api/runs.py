"""Reads runs, and changes none. A run is named by its id, a unique start of that, or its name."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import islice

from superloop.api.models import ManualRunInfo, RunDetails, RunInfo
from superloop.api.session import Session
from superloop.api.views import LogEntry, RunPage, RunRow
from superloop.engine.control import deliveries
from superloop.model.errors import BadInput, NotFound, Problem
from superloop.model.run import Run, UnreadableRun
from superloop.model.text import listing as names_of
from superloop.model.text import masked
from superloop.record import manual
from superloop.store.runs import only_readable
from superloop.workspace.published import changed_files, diff_so_far

LOOK_BACK = 1000
PULL_SECONDS = 60


def default_run(session: Session, *, unfinished: bool = False) -> str:
    """Picks the latest run of the caller's folder or, unless `unfinished`, the latest of all."""
    latest = None
    for run in islice(only_readable(session.engine.runs.newest(unfinished=unfinished)), LOOK_BACK):
        if run.parent:
            continue
        if session.caller.folder.is_relative_to(run.target.location):
            return run.id
        latest = latest or run
    if latest is None:
        raise NotFound(f"There is no {'unfinished ' if unfinished else ''}run. `superloop start` makes one.")
    if unfinished:
        raise NotFound(
            f"This folder has no unfinished run. Name one: the latest is {latest.id}, in {latest.target}."
        )
    return latest.id


def get(session: Session, name: str) -> RunRow:
    return RunRow.of(session.find(name), session.home)


def info(session: Session, name: str) -> RunInfo:
    """Works like `get`, and also asks the run's target for its delivery state."""
    run = session.find(name)
    return RunInfo.of(run, deliveries.of_run(session.engine, run))


def details(session: Session, name: str) -> RunDetails:
    run = session.find(name)
    engine = session.engine
    files = changed_files(run, engine.workspace(run))
    return RunDetails.with_steps(run, engine.runs.journal(run.id), deliveries.of_run(engine, run), files)


def page(session: Session, name: str) -> RunPage:
    return RunPage.of(session.engine, session.find(name))


def manual_run(session: Session, name: str) -> tuple[ManualRunInfo, str] | None:
    """Returns a hand-kept run of the caller's folder and its page, unless the queue knows the run."""
    try:
        run = manual.read(place := manual.find(session.caller.folder, name))
    except (BadInput, FileNotFoundError):
        return None
    return None if run.unattended else (ManualRunInfo.at(place, run), masked(run.page))


def stored(
    session: Session, *, limit: int | None = None, batch: str | None = None
) -> list[Run | UnreadableRun]:
    """Lists a batch's runs in their order, or else the newest runs first, without their children."""
    engine = session.engine
    if batch:
        return engine.runs.many(engine.batches.run_ids(batch)[:limit])
    return list(
        islice((run for run in engine.runs.newest() if not (isinstance(run, Run) and run.parent)), limit)
    )


def listing(session: Session, *, limit: int | None = None, batch: str | None = None) -> list[RunInfo]:
    return [row.info for row in rows(session, limit=limit, batch=batch) if not row.info.parent]


def rows(session: Session, *, limit: int | None = None, batch: str | None = None) -> list[RunRow]:
    found = session.engine.runs.with_descendants(stored(session, limit=limit, batch=batch))
    states = deliveries.of_runs(session.engine, only_readable(found))
    return [RunRow.of(run, session.home, states.get(run.id)) for run in found]


def log(session: Session, run_id: str, after: str = "0") -> list[LogEntry]:
    return [
        LogEntry(cursor=logged.cursor, time=logged.time, kind=logged.event.kind, text=logged.event.text)
        for logged in session.engine.runs.events(run_id, after)
    ]


def follow(session: Session, name: str, after: str = "0") -> Iterator[tuple[RunRow, list[LogEntry]]]:
    """Yields the run and its new log entries, until it has ended or needs a person."""
    runs = session.engine.runs
    for run in session.poll(partial(runs.get, session.find(name).id)):
        entries = next(session.poll(partial(log, session, run.id, after)))
        if entries:
            after = entries[-1].cursor
        yield RunRow.of(run, session.home), entries
        if run.status.final or run.needs_attention:
            return


def wait(session: Session, name: str, deadline: float) -> RunRow:
    """Returns the run once it is at rest, or as it is when `time.monotonic()` passes the deadline."""
    runs = session.engine.runs
    updates = session.poll(partial(runs.get, session.find(name).id))
    return RunRow.of(next(run for run in updates if run.at_rest or time.monotonic() > deadline), session.home)


def await_pull_request(session: Session, run_id: str) -> None:
    """Gives beat some time to push a completed run, so that its pull request can be named."""
    deadline = time.monotonic() + PULL_SECONDS
    for run in session.poll(partial(session.engine.runs.get, run_id)):
        is_awaited = run.is_done and run.pull and run.pull.run != run.id and not run.pull.detail
        if not is_awaited or time.monotonic() > deadline:
            return


def batch_progress(session: Session, batch: str) -> Iterator[tuple[int, int]]:
    """Yields how many of a batch's runs are at rest, and of how many, for as long as it is asked."""
    session.engine.batches.get(batch)
    return session.poll(partial(session.engine.batches.progress, batch))


def diff(
    session: Session, name: str, *, stat: bool = False, binary: bool = True, since_last: bool = False
) -> bytes:
    """Returns the change so far. It is git's own output, unmasked, so that it applies."""
    engine, run = session.engine, session.find(name)
    options = ["--binary"] if binary else []
    since = run.work.round_start if since_last else None
    if since and run.update and not engine.workspace(run).exists:
        raise Problem(f"What run {run.id} did beyond the merge was only in its workspace, which is not here.")
    patch = diff_so_far(run, engine.workspace(run), *(["--stat"] if stat else options), since=since)
    if run.result.changed_tests:
        session.inform(f"Changed tests: {names_of(run.result.changed_tests)}.")
    if patch:
        return patch
    node = run.placement.node
    if run.started_at and not run.status.final and node != engine.home.node:
        session.inform(f"No change of run {run.id} can be seen from here yet. Its files are on node {node}.")
    else:
        session.inform(f"Run {run.id} has changed nothing{' beyond what it took over' if since else ''}.")
    return b""
