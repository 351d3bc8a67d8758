"""Starts and carries out operations: merges and repeated checks that outlive the request for them."""

import secrets
import time
from contextlib import suppress
from typing import Any, Self

from pydantic import JsonValue

from superloop.api import finishing, merging
from superloop.api.masking import Public
from superloop.api.session import Session
from superloop.engine.engine import Engine
from superloop.engine.job.heartbeat import repeating
from superloop.model.errors import BadInput, Problem, Unreachable, WrongState
from superloop.model.operation import MOST_TRIES, Operation
from superloop.model.run import Run
from superloop.model.text import clip, one_line
from superloop.store.lease import Stale
from superloop.store.lock import Lock
from superloop.store.runs import only_readable

MOST_LINES = 200


class OperationInfo(Public, frozen=True):
    """A merge or a new check. `status` is queued, running, done or failed."""

    id: str
    kind: str
    runs: list[str]
    batch: str | None
    status: str
    log: list[str]
    result: JsonValue
    """Of a merge, what became of each run. Of `result`, the verdict."""
    error: dict[str, str] | None

    @classmethod
    def of(cls, operation: Operation) -> Self:
        return cls.model_validate(operation.model_dump())


def merge(session: Session, names: list[str], batch: str | None, options: dict[str, Any]) -> OperationInfo:
    """Starts to merge the named runs or a batch. `options` are `into`, `squash`, `message` and `update`."""
    if bool(names) == bool(batch):
        raise BadInput("Name some runs, or a batch.")
    engine = session.engine
    if batch:
        runs = [*only_readable(engine.runs.many(engine.batches.run_ids(batch)))]
    else:
        runs = [*map(session.find, names)]
    if len(names) == 1 and not runs[0].has_passed:
        raise WrongState(f"Run {runs[0].id} is {runs[0].status}. Only a COMPLETED or accepted run is merged.")
    return _start(session, runs, kind="merge", batch=batch, options=options)


def result(session: Session, name: str) -> OperationInfo:
    return _start(session, [finishing.find_ended(session, name)], kind="result")


def get(session: Session, operation_id: str) -> OperationInfo:
    return OperationInfo.of(session.engine.operations.get(operation_id))


def latest_on(session: Session, run_id: str) -> OperationInfo | None:
    found = session.engine.operations.latest_on([run_id]).get(run_id)
    return OperationInfo.of(found) if found else None


def wait(session: Session, operation_id: str, deadline: float) -> OperationInfo:
    """Returns the operation once it has ended, or as it is when `time.monotonic()` passes the deadline."""
    updates = session.poll(lambda: session.engine.operations.get(operation_id))
    return OperationInfo.of(next(each for each in updates if each.has_ended or time.monotonic() > deadline))


def send(engine: Engine, operation: Operation) -> None:
    """Sends the operation to a node's beat, which is never busy for long, or else to a worker."""
    from superloop import celery_app  # Celery is slow to import, and most requests send nothing

    able = [each for each in engine.scanner.alive() if operation.node in (None, each.node)]
    if chosen := min(
        able, key=lambda each: (each.service != "watchdog", each.node != engine.home.node), default=None
    ):
        queue = f"{'watchdog' if chosen.service == 'watchdog' else 'started'}.{chosen.node}"
        app = celery_app.celery_app(engine.redis.url, engine.home.node)
        celery_app.send_operation(app, operation, queue, engine.config.lease)


def carry_out(own: Session, operation_id: str) -> None:
    """Does the operation, unless somebody else is at it. A merge that is done twice finds its work there."""
    lease = own.engine.operations.claim(operation_id)
    if lease is None:
        return
    with suppress(Stale):  # this process was frozen, and another has taken over
        operation = own.engine.operations.get(operation_id)
        if not operation.has_ended:
            _carry_out_under(lease, own, operation)
        lease.release()


def _carry_out_under(lease: Lock, own: Session, operation: Operation) -> None:
    store = own.engine.operations

    def say(text: str) -> None:
        operation.log = [*operation.log, clip(text, 4000)][-MOST_LINES:]
        with suppress(Unreachable):
            store.save(operation, lease)

    operation.status, operation.tries = "running", operation.tries + 1
    store.save(operation, lease)
    with repeating(lease.renew, own.config.heartbeat):
        try:
            if operation.tries > MOST_TRIES:
                raise Problem(f"It was interrupted {MOST_TRIES} times.")
            operation.result, operation.status = _perform(own.for_request(say), operation), "done"
        except (Unreachable, Stale):
            raise
        except Exception as error:
            kind = error.kind if isinstance(error, Problem) else Problem.kind
            operation.error = {"kind": kind, "message": one_line(str(error), 4000)}
            operation.status = "failed"
    store.save(operation, lease)


def _start(session: Session, runs: list[Run], **fields: Any) -> OperationInfo:
    engine, ids = session.engine, [run.id for run in runs]
    nodes = {run.placement.node for run in runs if not run.target.is_url}
    if len(nodes) > 1:
        raise BadInput("These runs' targets are on different nodes, so merge them node by node.")
    node = next(iter(nodes), None)
    for run_id, earlier in engine.operations.latest_on(ids).items():
        if not earlier.has_ended:
            raise WrongState(f"Run {run_id} is being merged or checked already. Wait for that to end.")
    session.ensure_worker(node)
    operation = Operation(
        id=f"o{secrets.token_hex(6)}", runs=ids, node=node, created_at=engine.redis.now(), **fields
    )
    engine.operations.create(operation)
    send(engine, operation)
    return OperationInfo.of(operation)


def _perform(session: Session, operation: Operation) -> JsonValue:
    if operation.kind == "result":
        report = finishing.result(session, operation.runs[0]).report
        return report.model_dump(mode="json") | {"passed": report.passed}
    options: dict[str, Any] = dict(operation.options)
    update = options.pop("update", False)
    names = [] if operation.batch else operation.runs
    if len(names) == 1 and not update:
        results = [merging.merge(session, names[0], **options)]
    else:
        results = [*merging.merge_all(session, names, operation.batch, update=update, **options)]
    return [each.as_json(exclude={"next_step"}) for each in results]
