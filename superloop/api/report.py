"""The use case that writes the HTML report."""

from superloop.api import runs
from superloop.api.session import Session
from superloop.model.durations import format_duration, seconds
from superloop.model.errors import BadInput
from superloop.model.run import UnreadableRun
from superloop.reports.html import page
from superloop.store.runs import only_readable

LATEST = 500


def report(session: Session, names: list[str], batch: str | None, since: str | None) -> str:
    """Covers the named runs and the batch's, or else the latest, less those that ended before `since`."""
    try:
        window = None if since is None else seconds(since)
    except ValueError as error:
        raise BadInput(f"--since: {error} (got {since!r}).") from None
    engine, start, scope = session.engine, 0.0, ""
    if window is not None:
        start, scope = engine.redis.now() - window, f" in the last {format_duration(window)}"
    found = [*map(engine.runs.find_any, names)]
    if batch:
        found += reversed(runs.stored(session, batch=batch))
    if not found:
        found = runs.stored(session, limit=None if since else LATEST)
        if not since and len(found) == LATEST:
            scope = " (the latest; --since reaches further)"
    recent = {run.id: run for run in only_readable(found) if run.ended_at is None or run.ended_at >= start}
    oldest_first = [*reversed(recent.values())]
    oldest_first.sort(key=lambda run: run.created_at)  # this is stable, so a batch keeps its order
    unreadable = [run for run in found if isinstance(run, UnreadableRun)]
    return page(engine, oldest_first, unreadable, since=start, scope=scope)
