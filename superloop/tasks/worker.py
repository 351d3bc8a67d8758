"""Handles a Celery worker's signals: announces the node, joins shared queues, and kills orphan processes."""

import gc
import logging
import socket
from itertools import count
from typing import Any

from celery import signals
from celery.concurrency.asynpool import AsynPool

from superloop.api.wiring import this_node
from superloop.engine.job.orphans import end_orphans
from superloop.engine.submit import agent_selection
from superloop.model.errors import Problem
from superloop.model.node import Node
from superloop.store.codec import FORMAT
from superloop.workflow import registry

log = logging.getLogger(__name__)
_consumers: list[Any] = []
_heartbeats = count()


def share_memory(**_: object) -> None:
    """Freezes the heap before a fork, or the collector would make each pool process copy every page."""
    registry.every()  # or each pool process would import its own
    gc.freeze()


def remember_consumer(sender: Any, **_: object) -> None:
    _consumers.append(sender)
    report_alive()


def kill_orphans_periodically(**_: object) -> None:
    """Kills orphans at every 15th heartbeat from the first, since that reads every process's environment."""
    if next(_heartbeats) % 15 == 0:
        end_orphans(this_node().home)


def report_alive(**_: object) -> None:
    """Announces this node, and starts to consume each shared queue whose agents this node has."""
    engine = this_node()
    home = engine.home
    try:
        for consumer in _consumers:
            agents = agent_selection.available(home)
            host, slots = socket.gethostname(), consumer.pool.num_processes
            engine.nodes.announce(Node(id=home.node, host=host, slots=slots, agents=agents, format=FORMAT))
            for queue, needed in engine.nodes.shared().items():
                if all(agent_selection.has(agent, agents) for agent in needed):
                    consumer.add_task_queue(queue)
    except Problem as error:
        log.warning("%s", error)


# Celery can miss a pool process's death, and would look again only after 5 s.
AsynPool.timers = property(lambda pool: {pool.maintain_pool: 0.5})
signals.worker_before_create_process.connect(share_memory)
signals.worker_ready.connect(remember_consumer)
signals.heartbeat_sent.connect(report_alive)
signals.heartbeat_sent.connect(kill_orphans_periodically)
