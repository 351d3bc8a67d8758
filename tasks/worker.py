"""A worker's own upkeep."""

import gc
from contextlib import suppress

from celery import signals

from superloop.model.errors import Unreachable
from superloop.wiring import this_node


def share_memory(**_: object) -> None:
    """Otherwise the collector writes to every page, and each pool process gets a copy."""
    gc.freeze()


def report_alive(**_: object) -> None:
    engine = this_node()
    with suppress(Unreachable):
        engine.watch.pulse("worker", engine.home.node)


signals.worker_before_create_process.connect(share_memory)
signals.heartbeat_sent.connect(report_alive)
