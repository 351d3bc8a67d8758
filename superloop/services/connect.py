"""Gives a command an engine whose Redis answers, and keeps asking it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TypeVar

from superloop.config.home import Home
from superloop.config.load import node_config
from superloop.engine.engine import Engine
from superloop.model.errors import Unreachable
from superloop.services import embedded, stack
from superloop.wiring import wire

T = TypeVar("T")
POLL_SECONDS = 0.2
OUTAGE_SECONDS = 60


@contextmanager
def connected(home: Home | None = None, **options: object) -> Iterator[Engine]:
    home = home or Home.from_environment()
    engine = wire(home, node_config(home, **options))
    with nullcontext() if engine.config.redis_url else embedded.using(home):
        engine.redis.command("PING")
        yield engine


def polled(engine: Engine, read: Callable[[], T]) -> Iterator[T]:
    """A few times a second. It rides out a restart of Redis."""
    answered = time.monotonic()
    while True:
        try:
            value = read()
        except Unreachable:
            if time.monotonic() - answered > OUTAGE_SECONDS:
                raise
        else:
            answered = time.monotonic()
            yield value
        if not engine.config.redis_url and stack.is_down(engine):
            raise Unreachable("The stack is down. `superloop up` resumes unfinished runs.")
        time.sleep(POLL_SECONDS)
