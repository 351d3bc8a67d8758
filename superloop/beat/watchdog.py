"""The watchdog finds runs that nobody is working on, and queues them again. Two at once are harmless."""

import logging
from collections.abc import Callable
from functools import partial

from celery import shared_task

from superloop.api import operations
from superloop.api.wiring import this_node
from superloop.beat.janitor import Janitor
from superloop.beat.schedules import fire_due
from superloop.beat.tracking import poll_due
from superloop.celery_app import WATCHDOG_TASK
from superloop.engine.control import recovery
from superloop.engine.control.change import change
from superloop.engine.engine import Engine
from superloop.model.errors import Unreachable
from superloop.store.lease import Lease
from superloop.store.scanner import Overdue

log = logging.getLogger(__name__)
_janitor = Janitor()


def tick(engine: Engine) -> None:
    scanner = engine.scanner
    _change_each(engine, scanner.expired(), lambda lease: recovery.interrupt(lease, engine.redis.now()))
    _change_each(engine, scanner.due(), partial(recovery.revive, by="Watchdog"))
    _change_each(engine, scanner.on_silent_nodes(), recovery.offer_to_any_node)
    _resend_lost(engine)
    for operation_id in engine.operations.take_overdue():
        operations.send(engine, engine.operations.get(operation_id))
    fire_due(engine)
    poll_due(engine)
    engine.dispatch()
    scanner.heartbeat("watchdog", engine.home.node)


def _change_each(engine: Engine, runs: list[Overdue], edit: Callable[[Lease], None]) -> None:
    """Applies `edit` to each run, and logs any error, so that one bad run holds up no other."""
    for run_id, ticket in runs:
        try:
            change(engine, run_id, ticket, edit)
        except Unreachable:
            raise
        except Exception:
            log.exception("The watchdog could not see to run %s", run_id)


def _resend_lost(engine: Engine) -> None:
    for message in engine.scanner.lost():
        log.warning("The message for run %s was lost; sending it again.", message.run.id)
        engine.send(message)


def watchdog() -> None:
    try:
        tick(this_node())
        _janitor.start_if_due(this_node())
    except Unreachable as error:
        log.warning("%s", error)


shared_task(watchdog, name=WATCHDOG_TASK)
