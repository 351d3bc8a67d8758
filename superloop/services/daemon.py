"""Keeps the local stack running: it restarts a service that dies or stops sending heartbeats."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil

from superloop.config.home import Home
from superloop.engine.engine import Engine
from superloop.model.errors import BadInput, Problem, Unreachable
from superloop.process.locks import try_lock
from superloop.process.sweep import MARK, mark_of, marked, sweep
from superloop.services import embedded
from superloop.services.dashboard import Dashboard
from superloop.services.state import SERVICES, Stack, StackFiles
from superloop.store.codec import FORMAT

POLL_SECONDS = 0.25
CHECKPOINT_SECONDS = 20
UNRESPONSIVE_SECONDS = 30


@dataclass
class Service:
    process: subprocess.Popen[bytes]
    silent_polls: int = 0


def spawn(
    home: Home, name: str, arguments: list[str], mark: str, module: str = "superloop", **variables: str
) -> subprocess.Popen[bytes]:
    with home.log(name).open("a") as log:
        return subprocess.Popen(
            [sys.executable, "-I", "-m", module, *arguments],
            cwd=home.path,
            env={**os.environ, "SUPERLOOP_HOME": str(home.path), MARK: mark, **variables},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def options_of(engine: Engine) -> dict[str, list[str]]:
    port, web_port = engine.config.flower_port, engine.config.web_port
    return {
        "worker": [f"--concurrency={engine.config.concurrency}"],
        "beat": [],
        "flower": [] if port is None else [f"--flower-port={port}"],
        "web": [] if web_port is None else [f"--web-port={web_port}"],
    }


def run(engine: Engine, on_ready: Callable[[], None]) -> None:
    """Starts the services, and keeps them running until this process gets SIGTERM, SIGINT or SIGHUP."""
    files, asked_to_stop = StackFiles(engine.home), set()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda got, _: asked_to_stop.add(got))
    with files.keeper.open("w") as lock:
        while not try_lock(lock):  # a command that is only looking holds it for an instant
            if files.is_up:
                raise Problem("The stack is up already. `superloop down` stops it.")
        files.state.unlink(missing_ok=True)
        stop_services(files)
        services: dict[str, Service] = {}
        announced = False
        try:
            while not asked_to_stop:
                with suppress(Unreachable, OSError):  # an outage, or a full disk, passes
                    _restart_dead(engine, files, services)
                    if not engine.config.redis_url and not engine.redis.answers():
                        embedded.ensure(engine.home)
                    _kill_unresponsive(engine, services)
                    if not announced and (announced := is_ready(engine)):
                        on_ready()
                time.sleep(POLL_SECONDS)
        finally:
            stop_services(files)
            files.state.unlink(missing_ok=True)


def is_ready(engine: Engine) -> bool:
    """Returns True once every service answers, except the dashboard, which runs do not need."""
    files = StackFiles(engine.home)
    stack, flower = files.stack(), files.flower()
    if stack is None or flower is None:
        return False
    answering = {flower.pid, *(alive.pid for alive in engine.scanner.alive())}
    return answering.issuperset(pid for name, pid in stack.pids.items() if name != "web")


def _restart_dead(engine: Engine, files: StackFiles, services: dict[str, Service]) -> None:
    dead = [name for name in SERVICES if name not in services or services[name].process.poll() is not None]
    if "web" in dead and not _may_start_dashboard(engine):
        dead = [name for name in dead if name != "web"]
    for name in dead:
        services[name] = Service(spawn(engine.home, name, [name, *options_of(engine)[name]], files.mark))
    pids = {name: service.process.pid for name, service in services.items()}
    now = Stack(
        keeper=os.getpid(),
        concurrency=engine.config.concurrency,
        pids=pids,
        format=FORMAT,
    )
    if now != files.stack():
        files.record_stack(now)


def _may_start_dashboard(engine: Engine) -> bool:
    """Returns False if the dashboard is off or would only die, as when it is served or its port is taken."""
    dashboard = Dashboard(engine.home, engine.config)
    with suppress(BadInput):
        if engine.config.web and not dashboard.is_served:
            dashboard.tokens()
            dashboard.bind().close()
            return True
    return False


def _kill_unresponsive(engine: Engine, services: dict[str, Service]) -> None:
    """Kills a worker or beat that has stopped sending heartbeats.

    Polls are counted, not seconds, so that an outage or a laptop's sleep is not held against a service.
    """
    heard = {alive.pid for alive in engine.scanner.alive() if alive.node == engine.home.node}
    watched = services["worker"], services["beat"]
    if any(service.process.pid not in heard for service in watched):
        engine.redis.require_writable()  # or nobody could be heard
    for service in watched:
        service.silent_polls = 0 if service.process.pid in heard else service.silent_polls + 1
        if service.silent_polls * POLL_SECONDS > UNRESPONSIVE_SECONDS:
            service.process.kill()


def stop_services(files: StackFiles) -> None:
    """Stops the services, even those that a killed daemon left. A worker's jobs get time to checkpoint."""
    for process in (stopping := marked(files.mark)):
        with suppress(psutil.Error, ProcessLookupError):
            if os.getsid(process.pid) == process.pid:  # a service itself, not a pool process
                process.terminate()
            process.resume()
    deadline = time.monotonic() + CHECKPOINT_SECONDS
    while any(map(mark_of, stopping)) and time.monotonic() < deadline:
        time.sleep(0.05)
    sweep(files.mark)
