"""The watchdog: finds runs that nobody is working on, and queues them again. Two at once are harmless."""

import logging
from functools import partial

from celery import shared_task

from superloop.celery_app import WATCHDOG_TASK
from superloop.engine import control
from superloop.engine.engine import Engine
from superloop.model.errors import Unreachable
from superloop.wiring import this_node

from .schedules import fire_due

log = logging.getLogger(__name__)


def tick(engine: Engine) -> None:
    interrupt_expired(engine)
    revive_due(engine)
    set_adrift(engine)
    resend_lost(engine)
    fire_due(engine)
    engine.dispatch()
    engine.watch.pulse("watchdog", engine.home.node)


def interrupt_expired(engine: Engine) -> None:
    for run_id, ticket in engine.watch.expired():
        control.change(engine, run_id, ticket, partial(control.interrupt, engine))


def revive_due(engine: Engine) -> None:
    for run_id, ticket in engine.watch.due():
        control.change(engine, run_id, ticket, partial(control.revive, by="Watchdog"))


def set_adrift(engine: Engine) -> None:
    for run_id, ticket in engine.watch.stranded():
        control.change(engine, run_id, ticket, control.set_adrift)


def resend_lost(engine: Engine) -> None:
    for message in engine.watch.lost():
        log.warning("The message for run %s was lost; sending it again.", message.run.id)
        engine.send(message)


def watchdog() -> None:
    try:
        tick(this_node())
    except Unreachable as error:
        log.warning("%s", error)


shared_task(watchdog, name=WATCHDOG_TASK)
