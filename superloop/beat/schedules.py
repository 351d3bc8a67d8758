"""Fires the schedules that are due, each in a thread: a target that is slow to answer holds up nothing."""

import logging
from threading import Thread

from superloop.engine.engine import Engine
from superloop.engine.submit.schedules import fire
from superloop.model.errors import Problem
from superloop.store.schedules import Schedules

MOST_AT_ONCE = 64

log = logging.getLogger(__name__)
_firing: set[str] = set()


def fire_due(engine: Engine) -> None:
    for name in Schedules(engine.redis).due(engine.home.node):
        if name not in _firing and len(_firing) < MOST_AT_ONCE:
            _firing.add(name)
            Thread(target=_fire, args=(engine, name), daemon=True).start()


def _fire(engine: Engine, name: str) -> None:
    try:
        fire(engine, name)
    except Problem as error:
        log.warning("Schedule %s is left to the next tick: %s", name, error)
    finally:
        _firing.discard(name)
