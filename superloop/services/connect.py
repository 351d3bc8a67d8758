"""Gives a command an engine whose Redis answers."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from superloop.config.home import Home
from superloop.config.load import node_config
from superloop.engine.engine import Engine
from superloop.services import embedded
from superloop.wiring import wire


@contextmanager
def connected(**options: object) -> Iterator[Engine]:
    home = Home.from_environment()
    engine = wire(home, node_config(home, **options))
    with nullcontext() if engine.config.redis_url else embedded.using(home):
        engine.redis.command("PING")
        yield engine
