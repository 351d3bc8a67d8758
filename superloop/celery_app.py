"""Configures the Celery app, and sends a run's next job. docs/architecture.md explains the settings."""

import logging
from functools import cache

from celery import Celery
from kombu import Queue
from kombu.exceptions import OperationalError
from kombu.transport.redis import Channel, QoS

from superloop.model.lanes import RANKS, SEPARATOR, node_queues
from superloop.model.operation import Operation
from superloop.model.run import Message
from superloop.store.broker import broker_settings

STEP_TASK = "superloop.step"
OPERATION_TASK = "superloop.operation"
WATCHDOG_TASK = "superloop.watchdog"
# Celery's limits are a net under the supervisor's, with room for the job's own git work.
SOFT_MARGIN, HARD_MARGIN = 600, 630

log = logging.getLogger(__name__)

# Restoring messages at a Redis restart leaves a worker alive but deaf. The watchdog sends them again.
QoS.restore_at_shutdown = False
Channel.max_priority = max(RANKS)


@cache
def celery_app(redis_url: str, node: str) -> Celery:
    app = Celery("superloop")
    app.conf.update(
        **broker_settings(redis_url),
        task_queues=[Queue(name, routing_key=name) for name in node_queues(node)],
        task_default_queue=node_queues(node)[-1],
        broker_transport_options={"priority_steps": [*RANKS], "sep": SEPARATOR, "socket_connect_timeout": 3},
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
        accept_content=["json"],
        task_ignore_result=True,
        task_acks_late=False,
        worker_disable_prefetch=True,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_proc_alive_timeout=60,
    )
    return app


def send(app: Celery, message: Message) -> None:
    """Queues a run's next job. It gets a fresh task id, because a revoked id is dropped for good."""
    run, job = message.run, message.run.job
    try:
        app.send_task(
            STEP_TASK,
            args=[run.id, message.ticket],
            queue=run.lane.queue,
            priority=run.lane.rank,
            headers={"sent_at": message.sent_at},
            # It becomes a Prometheus label, so it must have few values.
            shadow=f"{run.settings.workflow}.{job.role}",
            argsrepr=f"{run.id} {job.step}",
            soft_time_limit=job.time_limit + SOFT_MARGIN,
            time_limit=job.time_limit + HARD_MARGIN,
            ignore_result=True,
        )
    except OperationalError as error:
        log.warning("The job for run %s was not sent, and is left to the watchdog: %s", run.id, error)


def send_operation(app: Celery, operation: Operation, queue: str, expires: float) -> None:
    """Queues an operation. The message expires by the time that the watchdog sends another."""
    try:
        app.send_task(OPERATION_TASK, args=[operation.id], queue=queue, expires=expires, ignore_result=True)
    except OperationalError as error:
        log.warning(
            "The %s %s was not sent, and is left to the watchdog: %s", operation.kind, operation.id, error
        )
