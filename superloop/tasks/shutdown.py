"""Tells a job to checkpoint and return, so that a warm shutdown does not wait out an hour's call."""

import ctypes
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Thread

import psutil
from celery import platforms, signals

SOFT_TIME_LIMIT = signal.SIGUSR1
WORKER_IS_STOPPING = signal.SIGURG
"""A pool process that is still starting ignores this signal, where most others would kill it."""
POLL_SECONDS = 0.2
PR_SET_PDEATHSIG = 1

_from_the_worker: set[int] = set()


def _tell_the_pool(**_: object) -> None:
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            child.send_signal(WORKER_IS_STOPPING)


def _listen_to_the_worker(**_: object) -> None:
    signal.signal(WORKER_IS_STOPPING, lambda number, _: _from_the_worker.add(number))
    if sys.platform != "linux":  # there the kernel does this
        Thread(target=_die_with, args=[os.getppid()], daemon=True).start()


def _signal_on_workers_death(name: str) -> None:
    """Replaces Celery's function, which loads a C parser into every pool process for this one call."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.Signals[name].value, 0, 0, 0)


def _die_with(worker: int) -> None:
    while os.getppid() == worker:
        time.sleep(POLL_SECONDS)
    os.kill(os.getpid(), signal.SIGKILL)


@contextmanager
def defer_shutdown_signals() -> Iterator[Callable[[], bool]]:
    """Defers Celery's SIGTERM and soft time limit, which could otherwise land in the middle of a commit."""
    received: set[int] = set()
    held = {n: signal.signal(n, lambda n, _: received.add(n)) for n in (signal.SIGTERM, SOFT_TIME_LIMIT)}
    try:
        yield lambda: bool(received or _from_the_worker)
    finally:
        for number, handler in held.items():
            signal.signal(number, handler)
        for got in received:
            signal.raise_signal(got)


platforms.set_pdeathsig = _signal_on_workers_death
signals.worker_shutting_down.connect(_tell_the_pool)
signals.worker_process_init.connect(_listen_to_the_worker)
