"""Renews a job's lease from a thread, and sends the job's log events along as they come."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from superloop.model.errors import Unreachable
from superloop.store.lease import Lease, Stale

POLL_SECONDS = 0.2


@contextmanager
def renewing(lease: Lease, interval: float) -> Iterator[None]:
    done = threading.Event()
    thread = threading.Thread(target=_renew, args=[lease, interval, done], daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _renew(lease: Lease, interval: float, done: threading.Event) -> None:
    renewed = time.time()
    while not lease.is_stale and not done.wait(POLL_SECONDS):
        # This reads the wall clock, because it alone goes on while a laptop sleeps.
        if lease.has_events or abs(time.time() - renewed) >= interval:
            with suppress(Unreachable, Stale):
                lease.renew()
                renewed = time.time()


@contextmanager
def repeating(renew: Callable[[], None], interval: float) -> Iterator[None]:
    """Renews any other kind of lease from a thread, for the length of the block."""
    done = threading.Event()

    def keep_on() -> None:
        while not done.wait(interval):
            with suppress(Unreachable, Stale):
                renew()

    threading.Thread(target=keep_on, daemon=True).start()
    try:
        yield
    finally:
        done.set()
