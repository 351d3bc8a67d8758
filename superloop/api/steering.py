"""Implements the verbs that steer a run: `continue`, `answer`, `tell`, `pause`, `cancel` and `accept`."""

from typing import Any

from superloop.api import runs
from superloop.api.session import Session
from superloop.api.views import RunRow
from superloop.config.layers import Layer, merged
from superloop.engine.control import steering
from superloop.engine.control.accept import accept_blocked, accept_ended
from superloop.engine.engine import Engine
from superloop.engine.job.context import run_mark
from superloop.model.batch import Budget
from superloop.model.errors import WrongState
from superloop.model.run import Run, UnreadableRun
from superloop.model.settings import CHECK_KEYS
from superloop.model.status import Reason, Status, Stop
from superloop.process.sweep import sweep
from superloop.services.stopper import stop_runs
from superloop.store.runs import only_readable, readable

RESUME_KEYS = {
    *CHECK_KEYS,
    "may_edit",
    "sandbox_read",
    "sandbox_hosts",
    "setup",
    "copy",
    "check_timeout",
    "max_cost",
    "max_calls",
    "deadline",
    "call_timeout",
}


def resume(session: Session, name: str, note: str | None, options: dict[str, Any]) -> RunRow:
    Layer("options", options).refuse_unknown(RESUME_KEYS)
    run = session.find(name)
    steering.resume(session.engine, run, note, options)
    session.ensure_worker(None if run.can_move else run.placement.node)
    return runs.get(session, run.id)


def resume_batch(session: Session, batch: str, note: str | None, options: dict[str, Any]) -> int:
    """Resumes the blocked runs that have no open question, and returns how many.

    A new `max_cost` or `max_calls` limits the whole batch, not each run.
    """
    budget = {key: value for key, value in options.items() if value and key in Budget.model_fields}
    rest = {key: value for key, value in options.items() if key not in Budget.model_fields}
    Layer("options", rest).refuse_unknown(RESUME_KEYS)
    new_budget = merged(Budget, [Layer("options", budget)])
    members = only_readable(runs.stored(session, batch=batch))
    blocked = [run for run in members if run.status is Status.BLOCKED and not run.question]
    for run in blocked:
        steering.require_valid(run, rest)
    session.engine.batches.allow(batch, new_budget)
    for run in blocked:
        steering.resume(session.engine, run, note, rest)
    session.ensure_worker(None)
    return len(blocked)


def answer(session: Session, name: str, choice: str, note: str | None = None) -> RunRow:
    run = session.find(name)
    steering.answer(session.engine, run, choice, note)
    session.ensure_worker(run.placement.node)
    return runs.get(session, run.id)


def tell(session: Session, name: str, text: str) -> RunRow:
    run = session.find(name)
    steering.tell(session.engine, run, text)
    return RunRow.of(run, session.home)


def stop(session: Session, name: str, asked: Stop) -> RunRow:
    """Returns when the run has stopped, or at once if that is for another node to do."""
    engine = session.engine
    run = engine.runs.find_any(name)
    if not (asked is Stop.CANCEL and _is_damaged(run)):
        run = readable(run)
        if run.status.final:
            raise WrongState(f"Run {run.id} has already ended ({run.status}).")
    _stop_all(engine, [run], asked)
    return RunRow.of(engine.runs.get_any(run.id), session.home)


def accept(session: Session, name: str) -> RunRow:
    """Returns when the run is complete, or at once if that is for another node to do."""
    engine, run = session.engine, session.find(name)
    if run.status.final:
        accept_ended(engine, run, session.inform)
    else:
        accept_blocked(engine, run)
        _stop_all(engine, [run], Stop.PAUSE)  # this gets it a job, even with no worker free
    return RunRow.of(engine.runs.get(run.id), session.home)


def is_stopping(session: Session, run_id: str) -> bool:
    return session.engine.runs.stop_requested(run_id)


def cancel_batch(session: Session, batch: str) -> int:
    """Cancels the unfinished runs, and returns how many."""
    unfinished: list[Run | UnreadableRun] = []
    for run in runs.stored(session, batch=batch):
        if isinstance(run, UnreadableRun) and run.reason is Reason.TOO_NEW:
            session.inform(f"Note: {run.error} It is left as it is.")
        elif _is_damaged(run) or (isinstance(run, Run) and not run.status.final):
            unfinished.append(run)
    _stop_all(session.engine, unfinished, Stop.CANCEL)
    return len(unfinished)


def _is_damaged(run: Run | UnreadableRun) -> bool:
    return isinstance(run, UnreadableRun) and run.reason is Reason.DAMAGED and not run.cancelled


def _stop_all(engine: Engine, members: list[Run | UnreadableRun], asked: Stop) -> None:
    # Every stop is requested first, or a queued run could start in the slot that a stopped one frees.
    for run in only_readable(members):
        engine.runs.request_stop(run.id, asked)
    for damaged in filter(_is_damaged, members):
        engine.runs.cancel_damaged(damaged.id)
        sweep(run_mark(engine.home.node, damaged.id))
    here = [
        run.id
        for run in only_readable(engine.runs.with_descendants(members))
        if run.placement.node == engine.home.node or run.any_node_may_claim
    ]
    if here:
        stop_runs(engine, here)
