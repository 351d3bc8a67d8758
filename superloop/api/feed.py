"""Tells a server what has changed: in the feed, in runs' logs, and on their branches."""

from superloop.api.session import Session
from superloop.engine.control import deliveries
from superloop.model.delivery import DeliveryState
from superloop.store.feed import START, Entry
from superloop.store.runs import only_readable

SETTLED = (DeliveryState.MERGED, DeliveryState.REVERTED, DeliveryState.SUPERSEDED, DeliveryState.BRANCH_GONE)
MOST_COMPARED = 200


def cursors(session: Session, run_ids: list[str]) -> tuple[str, dict[str, str]]:
    """Returns the feed's latest cursor, and that of each run's log."""
    engine = session.engine
    return engine.feed.latest(), dict(zip(run_ids, engine.runs.last_cursors(run_ids), strict=True))


def changes(session: Session, cursor: str) -> list[Entry] | None:
    """Returns the next changes, or None if some since the cursor have been forgotten."""
    found = session.engine.feed.after(cursor)
    return found and [entry for entry in found if entry.kind != START]


def compare_branches(session: Session, run_ids: list[str], *, remotes: bool) -> None:
    """Works out the delivery states of these runs and of the worklist's, for the pages to find them ready."""
    engine = session.engine
    wanted = [*dict.fromkeys([*run_ids, *engine.worklist.first(MOST_COMPARED)[0]])]
    runs = [run for run in only_readable(engine.runs.many(wanted)) if remotes or not run.target.is_url]
    for run_id, delivery in deliveries.of_runs(engine, runs).items():
        if delivery.state in SETTLED:
            engine.worklist.remove(run_id)
