"""Looks at the watches, issues and pull requests that are due, in threads: a slow forge holds up no tick."""

import logging
from threading import Thread

from superloop.engine.engine import Engine
from superloop.model.errors import Problem

MOST_AT_ONCE = 8

log = logging.getLogger(__name__)
_busy: set[str] = set()


def poll_due(engine: Engine) -> None:
    waiting = [key for key in engine.tracking.due(engine.home.node) if key not in _busy]
    if len(_busy) < MOST_AT_ONCE and waiting:
        Thread(target=_poll, args=(engine, waiting), daemon=True).start()


def _poll(engine: Engine, keys: list[str]) -> None:
    """Polls the records in turn. If one is slow, a later tick's thread takes the rest."""
    from superloop.tracking import turns  # httpx is large, and most nodes never need it

    for key in keys:
        if key in _busy:
            continue
        _busy.add(key)
        try:
            turns.take(engine, key, if_due=True)
        except Problem as error:
            log.warning("%s is left to the next tick: %s", key, error)
        finally:
            _busy.discard(key)
