"""One Celery job: claim a run, make at most one attempt, and hand the run on."""

import logging
from collections.abc import Callable
from contextlib import suppress

from superloop.engine import attempts, backup, finish, in_place, needs, roaming, steps, takeover
from superloop.engine.engine import Engine
from superloop.engine.hold import Hold
from superloop.engine.moves import Act, AskPerson, Complete, Fail, Move, Strike
from superloop.model.errors import Problem, Unreachable
from superloop.model.status import Reason, Status, Stop
from superloop.model.text import one_line
from superloop.model.view import View
from superloop.process import disk
from superloop.process.fence import fence
from superloop.process.sweep import sweep
from superloop.store.lease import Stale

log = logging.getLogger(__name__)
WOKEN_AT_ONCE = 10
"""Of the runs that a job has woken. The watchdog sends for the rest."""


def work(engine: Engine, run_id: str, ticket: int, shutting_down: Callable[[], bool]) -> str | None:
    """Returns what went wrong, if an attempt failed. A stale or duplicate message does nothing."""
    lease = engine.runs.claim(run_id, ticket)
    if lease is None:
        return None
    left = roaming.point_here(lease.run, engine.home)
    hold = Hold(engine, lease, shutting_down)
    try:
        failure, stop = _with_files(hold, left) if not hold.run.status.final else (None, None)
        # Only now that the fence is open may a successor be woken, or it would evict this process.
        message = hold.patiently(lambda: lease.release(stop))
    except Stale:
        return "The run was taken over by another job."
    except BaseException:
        with suppress(Unreachable):
            engine.runs.abandon(run_id, lease.token)
        raise
    if message:
        engine.send(message)
    with suppress(Unreachable):
        engine.dispatch(WOKEN_AT_ONCE)
    return failure


def _with_files(hold: Hold, left: str | None) -> tuple[str | None, Stop | None]:
    run, failure, stop = hold.run, None, None
    with hold.renewing():
        try:
            with fence(hold.workspace.folder / "fence", hold.lease.token, hold.lease.renew):
                _take_over(hold, left)
                failure = _advance(hold) if needs.are_met(hold) and takeover.is_ours(hold) else None
                if not run.status.final and (stop := hold.lease.stop):
                    finish.stop(hold, stop)
                in_place.remember_folder(hold)
                takeover.report_back(hold)
                if not run.has_job or not (run.run_dir / "state.json").exists():
                    hold.write_folder()  # otherwise the next job does, without holding its agent up
        except (Stale, Unreachable):
            raise
        except Exception as error:
            log.exception("Run %s failed in its job", run.id)
            failure = one_line(str(error) or repr(error), 500)
            stop = finish.give_up(hold, _reason_for(hold, error), failure)
    return failure, stop


def _reason_for(hold: Hold, error: Exception) -> Reason:
    if not isinstance(error, Problem | OSError):
        return Reason.INTERNAL_ERROR
    # git has many ways to say it.
    full = disk.NO_SPACE in str(error) or disk.is_full(hold.workspace.folder)
    return Reason.DISK_FULL if full else Reason.WORKSPACE_FAILED


def _take_over(hold: Hold, left: str | None) -> None:
    """Ends whatever the last job left running."""
    run = hold.run
    if run.status is Status.RESUMING or any(step.in_flight for step in hold.journal.values()):
        sweep(hold.mark)
        hold.workspace.clear_locks()
    run.move(Status.IN_PROGRESS)
    if left:
        roaming.settle_in(hold, left)


def _advance(hold: Hold) -> str | None:
    """Replays the workflow and does what it asks, until that needs another job or the run stops."""
    run, failure, attempted = hold.run, None, False
    disk.require_room(hold.workspace.folder, run.workspace, run.run_dir)
    if run.started_at is None:
        run.started_at = hold.now()
        run.count_deadline(given=run.created_at, started=run.started_at)
    while run.status is Status.IN_PROGRESS:
        match move := _replay(hold):
            case None:
                failure = run.detail
            case Strike():
                failure = attempts.strike(hold, move)
            case Complete() | Fail():
                if hold.lease.stop:
                    break
                finish.end(hold, move)
            case AskPerson():
                finish.ask(hold, move)
            case _ if attempts.recover(hold, move):
                pass
            case Act() if not hold.should_stop():
                run.job = steps.job_for(run, move)
                if in_place.may_work(hold):
                    attempts.make(hold, move)
            case _:
                wanted = steps.job_for(run, move)
                # The message's time limit and label are those of the step that it was sent for.
                if attempted or wanted != run.job or hold.should_stop():
                    run.job = wanted
                    break
                if in_place.may_work(hold):
                    failure, attempted = attempts.make(hold, move), True
        backup.keep_up(hold)
    return failure


def _replay(hold: Hold) -> Move | None:
    """Also logs the routes that follow from the step which has just finished."""
    try:
        move = hold.engine.workflows[hold.run.settings.workflow].replay(
            hold.run, hold.journal, view := View()
        )
    except Exception as error:
        log.exception("Run %s does not replay", hold.run.id)
        detail = f"The workflow does not replay from this run's journal: {one_line(repr(error), 400)}"
        finish.block(hold, Reason.REPLAY_FAILED, detail)
        return None
    for route in view.routes.get(hold.just_finished, []):
        hold.lease.say(f"{route.source} -> {route.to}. {one_line(route.why, 600)}")
    hold.just_finished = ""
    return move
