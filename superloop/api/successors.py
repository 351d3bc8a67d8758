"""Implements the verbs that start a run in an ended one's place: `retry`, `revise` and `update`."""

from collections.abc import Iterator
from typing import Any

from superloop.api import runs
from superloop.api.session import Session
from superloop.api.submitting import launch
from superloop.api.views import RunRow
from superloop.config.layers import Layer
from superloop.engine.control import deliveries, needs
from superloop.engine.submit.draft import Draft
from superloop.engine.submit.runs import submit
from superloop.engine.submit.successors import draft_retry, draft_revision, draft_update
from superloop.model.delivery import DeliveryState
from superloop.model.errors import WrongState
from superloop.model.run import Run
from superloop.model.settings import CHECK_KEYS
from superloop.store.runs import only_readable


def retry(session: Session, name: str, note: str | None, options: dict[str, Any]) -> RunRow:
    Layer("options", options).refuse_unknown(CHECK_KEYS)
    engine = session.engine
    return launch(session, draft_retry(engine, engine.runs.find(name), note, session.caller, options))


def retry_batch(session: Session, batch: str, note: str | None, options: dict[str, Any]) -> list[str]:
    """Retries the batch's FAILED and CANCELLED runs, and returns the new runs' ids."""
    Layer("options", options).refuse_unknown(CHECK_KEYS)
    members = only_readable(runs.stored(session, batch=batch))
    ended = [run for run in members if run.status.final and not run.is_done]
    if not ended:
        raise WrongState(f"Batch {batch} has no FAILED or CANCELLED run.")
    drafts = [draft_retry(session.engine, run, note, session.caller, options) for run in ended]
    session.ensure_worker(None)
    return [submit(session.engine, drafted).id for drafted in drafts]


def revise(session: Session, name: str, feedback: str, checks: list[str]) -> RunRow:
    engine = session.engine
    return launch(session, draft_revision(engine, engine.runs.find(name), feedback, session.caller, checks))


def update(session: Session, names: list[str]) -> Iterator[RunRow]:
    """Yields an update of each run, or the run itself if it needs none. A mistake in one stops them all."""
    engine = session.engine
    olds = needs.in_order(engine, [*map(engine.runs.find, names)])
    for old, draft in [(old, draft_update(engine, old, session.caller)) for old in olds]:
        if why := _why_needless(session, old, draft):
            session.inform(f"Run {old.title} needs no update. {why}")
            yield RunRow.of(old, session.home)
        else:
            yield launch(session, draft)


def _why_needless(session: Session, old: Run, draft: Draft) -> str | None:
    delivery = deliveries.of_run(session.engine, old)
    if delivery and delivery.state is DeliveryState.MERGED:
        return delivery.detail
    is_as_it_ended = delivery and delivery.state is DeliveryState.READY and delivery.tip == old.work.commit
    if is_as_it_ended and draft.start.commit == old.work.base:
        return f"{old.target.branch} has not moved."
    return None
