"""Chooses the runs of the HTML report, and renders it."""

from superloop.api import cluster, runs
from superloop.api.session import Session
from superloop.model.durations import format_duration, seconds
from superloop.model.errors import BadInput
from superloop.model.run import Run, UnreadableRun
from superloop.model.status import Reason
from superloop.reports.html import Workers, page
from superloop.services import stack
from superloop.store.runs import only_readable

LATEST = 500


def report(
    session: Session, names: list[str], batch: str | None, since: str | None, launcher: str = "superloop"
) -> str:
    """Covers the named runs and the batch's, or else the latest, less those that ended before `since`.

    Each command in the page begins with `launcher`.
    """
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
    oldest_first = [*only_readable(engine.runs.with_descendants(oldest_first))]
    unreadable = [run for run in found if isinstance(run, UnreadableRun)]
    workers = _workers(session, oldest_first)
    return page(engine, oldest_first, unreadable, workers, launcher=launcher, since=start, scope=scope)


def _workers(session: Session, shown: list[Run]) -> Workers:
    """Finds the unfinished runs that no worker can take, and whatever else `status` would warn of."""
    engine = session.engine
    unfinished = [run for run in shown if not run.status.final and run.reason != Reason.HAND_KEPT]
    if not unfinished:
        return Workers()
    alive = {node.id for node in engine.nodes.known().values() if node.alive}
    if not alive or stack.is_down(engine):
        return Workers(are_down=True, missing_for={run.id for run in unfinished})
    return Workers(
        missing_for={run.id for run in unfinished if not run.can_move and run.placement.node not in alive},
        warnings=cluster.warnings(session, [run.id for run in unfinished]),
    )
