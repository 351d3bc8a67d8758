"""Defines the Celery task that carries a run forward by one attempt."""

from contextlib import suppress
from typing import Any

from celery import shared_task, signals
from celery.exceptions import WorkerLostError

from superloop.api.wiring import this_node
from superloop.celery_app import STEP_TASK
from superloop.engine.job import runner
from superloop.model.errors import Unreachable
from superloop.model.status import Stop
from superloop.tasks.shutdown import defer_shutdown_signals


class AttemptFailed(Exception):
    """Makes the job show as failed in Flower. The run has already been dealt with."""


def step(run_id: str, ticket: int) -> None:
    with defer_shutdown_signals() as shutting_down:
        failure = runner.run_job(this_node(), run_id, ticket, shutting_down)
    if failure:
        raise AttemptFailed(failure)


def pause_when_terminated(request: Any, terminated: bool, **_: object) -> None:
    """Pauses a run whose job was terminated from Flower, or the watchdog would resume it at once."""
    if terminated:
        with suppress(Unreachable):
            this_node().runs.request_stop(request.args[0], Stop.PAUSE)


def abandon_when_lost(exception: BaseException, args: list[Any], **_: object) -> None:
    """Gives up the lease of a job whose pool process died, rather than waiting for it to run out."""
    if isinstance(exception, WorkerLostError):
        run_id, ticket = args
        with suppress(Unreachable):
            this_node().runs.abandon(run_id, token=ticket + 1)


shared_task(step, name=STEP_TASK, throws=(AttemptFailed,))
signals.task_revoked.connect(pause_when_terminated)
signals.task_failure.connect(abandon_when_lost)
