"""Tells a job to checkpoint and return, so that a warm shutdown does not wait out an hour's call."""

import mmap
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from celery import signals

# Made before the pool is forked, so the worker and all its pool processes share this byte.
_worker_is_stopping = mmap.mmap(-1, 1)
SOFT_TIME_LIMIT = signal.SIGUSR1


def _note_shutdown(**_: object) -> None:
    _worker_is_stopping[0] = 1


@contextmanager
def defer_shutdown_signals() -> Iterator[Callable[[], bool]]:
    """Defers Celery's SIGTERM and soft time limit, which could otherwise land in the middle of a commit."""
    received: set[int] = set()
    held = {n: signal.signal(n, lambda n, _: received.add(n)) for n in (signal.SIGTERM, SOFT_TIME_LIMIT)}
    try:
        yield lambda: bool(received or _worker_is_stopping[0])
    finally:
        for number, handler in held.items():
            signal.signal(number, handler)
        for got in received:
            signal.raise_signal(got)


signals.worker_shutting_down.connect(_note_shutdown)
