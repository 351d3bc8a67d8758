"""Brings the local stack (Redis, the worker, beat, Flower and the dashboard) up and down."""

import errno
import fcntl
import os
import signal
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from superloop.config.home import Home
from superloop.engine.engine import Engine
from superloop.model.errors import BadInput, Unreachable
from superloop.process.locks import try_lock
from superloop.process.sweep import sweep
from superloop.process.variables import AUTO_STARTED
from superloop.services import daemon, embedded
from superloop.services.dashboard import Dashboard
from superloop.services.state import Stack, StackFiles
from superloop.store.codec import FORMAT

START_SECONDS = 90


def up(engine: Engine, *, auto_started: bool = False) -> bool:
    """Starts the stack if need be, waits until every service answers, and returns whether it started it.

    Two calls at once get one stack.
    """
    files = StackFiles(engine.home)
    if outdated := _outdated(files):
        down(engine.home)
        engine = replace(
            engine, config=engine.config.model_copy(update={"concurrency": outdated.concurrency})
        )
    with _start_stop_lock(files):
        started = None
        engine.redis.require_writable()
        if not files.is_up:
            refuse_bad_options(engine, auto_started=auto_started)
            options = [word for words in daemon.options_of(engine).values() for word in words]
            started = daemon.spawn(
                engine.home,
                "stack",
                ["up", "--foreground", *options],
                f"{engine.home.node}/keeper",
                **{AUTO_STARTED: "1" if auto_started else ""},
            )
        deadline = time.monotonic() + START_SECONDS
        while not daemon.is_ready(engine):
            gone = started.poll() is not None if started else not files.is_up
            if gone or time.monotonic() > deadline:
                raise Unreachable(f"The stack did not come up. See the logs in {engine.home.folder('logs')}.")
            time.sleep(0.05)
    return started is not None


def start_if_needed(engine: Engine) -> bool:
    """Starts the local stack for a command that queues work, if need be, and returns whether it did."""
    files = StackFiles(engine.home)
    return (
        not engine.config.redis_url
        and (not files.is_up or bool(_outdated(files)))
        and up(engine, auto_started=True)
    )


def _outdated(files: StackFiles) -> Stack | None:
    """Returns the running stack if an earlier release started it, so that it cannot read our runs."""
    running = files.stack()
    return running if running and running.format < FORMAT else None


def has_worker(engine: Engine, node: str | None) -> bool:
    return any(alive.service == "worker" and node in (None, alive.node) for alive in engine.scanner.alive())


def has_beat(engine: Engine, node: str | None) -> bool:
    return any(alive.service == "watchdog" and node in (None, alive.node) for alive in engine.scanner.alive())


def is_down(engine: Engine) -> bool:
    """Returns True if Redis is the embedded one, and no process of this home could work on a run."""
    if engine.config.redis_url:
        return False
    files = StackFiles(engine.home)
    with files.workers.open("w") as workers:
        return not files.is_up and try_lock(workers)


def refuse_bad_options(engine: Engine, *, auto_started: bool = False) -> None:
    """Rejects the options with which a service would only die, again and again. A run needs no dashboard."""
    for url in engine.config.notify:
        from superloop.services import notify  # Apprise is large

        notify.endpoint(url)
    dashboard = Dashboard(engine.home, engine.config)
    if engine.config.web and not (auto_started or dashboard.is_served):
        dashboard.tokens()
        dashboard.bind().close()
    address, port = str(engine.config.flower_address), engine.config.flower_port or 0
    try:
        socket.create_server((address, port)).close()
    except OSError as error:
        if error.errno == errno.EADDRNOTAVAIL:
            raise BadInput(f"{address} is not an address of this machine. Check flower-address.") from None
        reason = os.strerror(error.errno or 0)
        raise BadInput(
            f"Flower cannot use port {port}: {reason}. --flower-port 0 picks a free one."
        ) from None


def down(home: Home) -> bool:
    """Stops the stack, and returns whether it was up. Running jobs checkpoint first."""
    if not home.path.exists():
        return False
    files = StackFiles(home)
    with _start_stop_lock(files):
        was_up = files.is_up
        while files.is_up:
            if stack := files.stack():
                with suppress(ProcessLookupError):
                    os.kill(stack.keeper, signal.SIGTERM)
                    os.kill(stack.keeper, signal.SIGCONT)
            time.sleep(0.05)
        daemon.stop_services(files)
        sweep(f"{home.node}/keeper")
        with files.workers.open("w") as workers:
            if try_lock(workers):  # no worker that a person started by hand is left either
                sweep(f"{home.node}/run/")
        embedded.stop_if_unused(home)
    return was_up


@contextmanager
def _start_stop_lock(files: StackFiles) -> Iterator[None]:
    with files.starting.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
