"""Handles a Celery worker's signals: announces the node, joins shared queues, and kills orphan processes."""

import gc
import heapq
import logging
import os
import socket
import threading
import time
from functools import lru_cache
from itertools import count
from typing import Any

from celery import signals
from celery.concurrency.asynpool import AsynPool

from superloop.api.wiring import this_node
from superloop.engine.calls import prompts
from superloop.engine.control.restart import resume_dead_jobs
from superloop.engine.job.orphans import end_orphans
from superloop.engine.submit import agent_selection
from superloop.model.errors import Problem
from superloop.model.node import Node
from superloop.model.run import SANDBOX_QUEUES
from superloop.model.settings import DEFAULT_WORKFLOW
from superloop.process.sandbox.trial import require_sandbox
from superloop.store.codec import FORMAT
from superloop.workflow import registry

log = logging.getLogger(__name__)
_consumers: list[Any] = []
_heartbeats = count()
_sandbox_works = threading.Event()
SANDBOX_RETRY_SECONDS = 300


def share_memory(**_: object) -> None:
    """Freezes the heap before a fork, or the collector would make each pool process copy every page."""
    # Or each pool process would import the workflows, and compile the default one's prompts, for itself.
    for role in registry.every()[DEFAULT_WORKFLOW].roles:
        prompts.compile_for(role)
    gc.freeze()


def remember_consumer(sender: Any, **_: object) -> None:
    _consumers.append(sender)
    report_alive()


def resume_what_the_last_worker_left(**_: object) -> None:
    try:
        resume_dead_jobs(this_node())
    except Problem as error:
        log.warning("%s", error)


def kill_orphans_periodically(**_: object) -> None:
    """Kills orphans at every 15th heartbeat from the first, since that reads every process's environment."""
    if next(_heartbeats) % 15 == 0:
        end_orphans(this_node().home)


def drop_cancelled_timers(**_: object) -> None:
    """Celery would keep the timer of each ended job until its time limit, which may be hours away."""
    for consumer in _consumers:
        heap = consumer.hub.timer._queue
        heap[:] = [each for each in heap if not each.entry.canceled]
        heapq.heapify(heap)


def report_alive(**_: object) -> None:
    """Announces this node, and starts to consume each shared queue whose agents this node has."""
    engine = this_node()
    home = engine.home
    try:
        for consumer in _consumers:
            agents = agent_selection.available(home)
            host, slots = socket.gethostname(), consumer.pool.num_processes
            shared = engine.nodes.shared()
            confined = [queue for queue in shared if queue.startswith(SANDBOX_QUEUES)]
            sandbox = bool(confined) and _can_sandbox()
            engine.nodes.announce(
                Node(id=home.node, host=host, slots=slots, agents=agents, format=FORMAT, sandbox=sandbox)
            )
            for queue, needed in shared.items():
                if (sandbox or queue not in confined) and all(
                    agent_selection.has(each, agents) for each in needed
                ):
                    consumer.add_task_queue(queue)
    except Problem as error:
        log.warning("%s", error)


def _can_sandbox() -> bool:
    """Tries in a thread, since that may download bubblewrap. After a failure it tries every few minutes."""
    if not _sandbox_works.is_set():
        _try_sandbox_once_in(int(time.monotonic() // SANDBOX_RETRY_SECONDS))
    return _sandbox_works.is_set()


@lru_cache(maxsize=1)
def _try_sandbox_once_in(period: int) -> None:
    def attempt() -> None:
        try:
            require_sandbox(os.environ.get("PATH", os.defpath))
            _sandbox_works.set()
        except Problem as error:
            log.warning("This node takes no sandboxed run. %s", error)

    threading.Thread(target=attempt, daemon=True).start()


# Celery can miss a pool process's death, and would look again only after 5 s.
AsynPool.timers = property(lambda pool: {pool.maintain_pool: 0.5})
signals.worker_before_create_process.connect(share_memory)
signals.worker_ready.connect(remember_consumer)
signals.worker_ready.connect(resume_what_the_last_worker_left)
signals.heartbeat_sent.connect(report_alive)
signals.heartbeat_sent.connect(kill_orphans_periodically)
signals.heartbeat_sent.connect(drop_cancelled_timers)
