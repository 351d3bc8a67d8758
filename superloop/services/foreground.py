"""Runs the Celery worker, beat or Flower in the foreground of the current process."""

import fcntl
import os
import re
import resource
import signal
import socket
import sys
from contextlib import suppress

from celery import Celery
from celery import beat as celery_beat

from superloop.celery_app import WATCHDOG_TASK, celery_app
from superloop.engine.engine import Engine
from superloop.model.errors import BadInput
from superloop.services.scheduler import ENTRY, SteadyScheduler
from superloop.services.state import StackFiles

DEFAULT_FLOWER_PORT = 5555
JOBS_IN_FLOWER = 1000
"""Flower holds them in memory. Older jobs are in their runs' logs."""
MOST_OPEN_FILES = 10240
"""macOS may refuse a higher limit, and would then leave a worker with 256."""


def worker(engine: Engine) -> None:
    app = celery_app(engine.redis.url, engine.home.node)
    app.conf.include = ["superloop.tasks.step", "superloop.tasks.operation", "superloop.tasks.worker"]
    with suppress(ValueError):  # each slot takes about six descriptors
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, MOST_OPEN_FILES), hard))
    with StackFiles(engine.home).workers.open("w") as workers:
        fcntl.flock(workers, fcntl.LOCK_SH)
        _run_worker(
            app,
            "worker",
            pool_cls="prefork",
            concurrency=engine.config.concurrency,
            heartbeat_interval=max(1, round(engine.config.heartbeat)),
            task_events=True,
            loglevel="INFO",
        )


def beat(engine: Engine) -> None:
    """Runs Celery beat in a thread, beside a worker just for the watchdog, which long jobs cannot starve."""
    app, interval = celery_app(engine.redis.url, engine.home.node), engine.config.heartbeat
    queue = f"watchdog.{engine.home.node}"
    app.conf.include = ["superloop.beat.watchdog", "superloop.tasks.operation"]
    app.conf.worker_enable_remote_control = False  # or Flower would turn its events on
    options = {"queue": queue, "expires": engine.config.lease}
    app.conf.beat_schedule = {ENTRY: {"task": WATCHDOG_TASK, "schedule": interval, "options": options}}
    if engine.config.notify:
        from superloop.services import notify  # Apprise is large

        notify.start_sending(engine)
    celery_beat.EmbeddedService(
        app, thread=True, max_interval=interval, scheduler_cls=SteadyScheduler
    ).start()
    _run_worker(app, "watchdog", pool_cls="solo", without_heartbeat=True, queues=[queue], loglevel="WARNING")


def flower(engine: Engine) -> None:
    """Runs Flower, on loopback by default, and always behind a password because it can terminate jobs."""
    from flower.options import options
    from flower.urls import settings

    from superloop.services.flower_app import GuardedFlower

    files, wanted = StackFiles(engine.home), engine.config.flower_port
    address, login = engine.config.flower_address, engine.config.flower_login
    if login and not re.fullmatch(r"[^:]+:.+", login):
        raise BadInput("SUPERLOOP_FLOWER_LOGIN must be a user and a password, as USER:PASSWORD.")
    options.address, options.basic_auth = str(address), [files.flower_login(login)]
    options.max_tasks = JOBS_IN_FLOWER
    options.tasks_columns = "name,args,state,exception,received,runtime,worker,uuid"  # args: run and step
    app = celery_app(engine.redis.url, engine.home.node)
    # A former primary still takes a PUBLISH, such as that of Terminate, but passes it to no worker.
    app.conf.broker_pool_limit = 0
    server = GuardedFlower(capp=app, options=options, **settings)
    for port in [DEFAULT_FLOWER_PORT, 0] if wanted is None else [wanted]:
        options.port = port
        with suppress(OSError):
            url = f"http://{'127.0.0.1' if address.is_unspecified else address}:{server.start_http_server()}"
            break
    else:
        raise BadInput(
            f"Flower cannot listen on {address}:{port}: the port is in use, or the address is not ours."
        )
    files.record_flower(url)
    print(f"Flower: {url} (its login is in {files.login})", file=sys.stderr, flush=True)
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))  # it keeps nothing, and its threads can hang
    server.start()


def _run_worker(app: Celery, name: str, **options: object) -> None:
    """Runs a Celery worker directly: the imports of Celery's command line would be a quarter of the start."""
    hostname = f"{name}-{os.getpid()}@{socket.gethostname()}"
    worker = app.Worker(hostname=hostname, quiet=True, without_mingle=True, without_gossip=True, **options)
    worker.start()
    sys.exit(worker.exitcode)
