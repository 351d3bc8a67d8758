"""Polls one watch, issue or pull request under a lease. After a failure it waits, and loses nothing."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from superloop import forges
from superloop.config.forges import site_of
from superloop.engine.engine import Engine
from superloop.engine.job.heartbeat import repeating
from superloop.model.errors import Problem, Unreachable
from superloop.model.forge import ForgeFailed
from superloop.model.text import one_line
from superloop.model.tracking import Pull, Ticket, Tracked, Watch
from superloop.store.lease import Stale
from superloop.store.tracking import Turn
from superloop.tracking import issues, pulls, watches
from superloop.tracking.poll import Poll

LONGEST_WAIT = 600
SYNCS: dict[type[Tracked], Callable[[Poll, Any], float | None]] = {
    Watch: watches.sync,
    Ticket: issues.sync,
    Pull: pulls.sync,
}

log = logging.getLogger(__name__)


def take(engine: Engine, key: str, *, if_due: bool = False) -> bool:
    """Polls the record with this key. Returns False if another process is at it, or has just been."""
    if not (turn := engine.tracking.claim(key, if_due=if_due)):
        return False
    with suppress(Stale), repeating(turn.renew, engine.config.heartbeat):
        record, next_in = turn.record, _sync(engine, turn)
        if isinstance(record, Pull):
            _show(engine, turn, record)
        turn.end(next_in)
    return True


def _sync(engine: Engine, turn: Turn) -> float | None:
    record, site = turn.record, turn.record.repository.site
    if pause := engine.tracking.paused(site):
        seconds, record.problem = pause
        return seconds
    try:
        forge = forges.connect(site_of(engine.config, record.repository), record.repository, turn.renew)
        next_in = SYNCS[type(record)](Poll(engine, turn, forge), record)
    except (Stale, Unreachable):
        raise
    except Exception as error:
        if not isinstance(error, Problem | OSError):
            log.exception("%s could not be looked after", record.key)
        record.problem = one_line(str(error) if isinstance(error, Problem) else repr(error), 500)
        if isinstance(error, ForgeFailed) and error.retry_in:
            engine.tracking.pause(site, error.retry_in, record.problem)
            return error.retry_in
        record.failures += 1
        return min(engine.config.forge_poll * 2.0 ** min(record.failures - 3, 10), LONGEST_WAIT)
    record.problem, record.failures = None, 0
    return next_in


def _show(engine: Engine, turn: Turn, pull: Pull) -> None:
    """Stores what `status` shows of the pull request, and wakes its issue, whose comment names it."""
    detail = f"It waits. {pull.problem}" if pull.problem else pull.shown.detail
    shown = pull.model_copy(update={"shown": pull.shown.model_copy(update={"detail": detail})})
    if turn.show(shown):
        run = engine.runs.get_if_readable(pull.run)
        if run and run.issue:
            engine.tracking.wake(run.issue.key)
