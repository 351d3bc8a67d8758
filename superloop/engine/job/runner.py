"""Runs one job from start to end: claims the run, locks its files, advances it, and releases it."""

import logging
from collections.abc import Callable
from contextlib import suppress

import jinja2

from superloop.engine.engine import Engine
from superloop.engine.job import (
    dependencies,
    failover,
    finish,
    folder_lock,
    follow_ups,
    hand_edits,
    manual_runs,
)
from superloop.engine.job.advance import advance
from superloop.engine.job.context import JobContext
from superloop.engine.job.heartbeat import renewing
from superloop.engine.steps import shared_baseline
from superloop.model.errors import Problem, Unreachable
from superloop.model.run import Run
from superloop.model.status import Reason, Status, Stop
from superloop.model.text import one_line
from superloop.process import disk
from superloop.process.fence import fence
from superloop.process.sweep import sweep
from superloop.store import journal_copy
from superloop.store.lease import Stale
from superloop.workflow import registry
from superloop.workflow.blame import ReplayFailed, place_of
from superloop.workspace.clone import Clone
from superloop.workspace.git import GitFailed, GitStopped

log = logging.getLogger(__name__)
WOKEN_AT_ONCE = 10
"""A job sends messages for this many of the runs that it has woken. The watchdog sends the rest."""
INTENDED_WAITS = {Reason.QUESTION, Reason.PAUSED, Reason.BUDGET_SPENT, Reason.DAILY_CAP, Reason.CHILD_BLOCKED}


def run_job(engine: Engine, run_id: str, ticket: int, shutting_down: Callable[[], bool]) -> str | None:
    """Runs one job, and returns what went wrong, if anything. A stale or duplicate message does nothing."""
    copy = engine.home.work(run_id) / "steps.json"
    lease = engine.runs.claim(run_id, ticket, known=journal_copy.read(copy))
    if lease is None:
        return None
    left = failover.assign_to(lease.run, engine.home)
    context = JobContext(engine, lease, shutting_down)
    try:
        failure, stop = _lock_and_advance(context, left) if not context.run.status.final else (None, None)
        # Only now that the fence is open may a successor be woken, or it would evict this process.
        message = context.with_redis(lambda: lease.release(stop))
    except Stale:
        return "The run was taken over by another job."
    except BaseException as error:
        with suppress(Unreachable):
            engine.runs.abandon(run_id, lease.token)
            if isinstance(error, Exception) and not isinstance(error, Unreachable):
                _block_as_stored(context, error)
        raise
    if message:
        journal_copy.write(copy, lease.stored_steps)
        engine.send(message)
    with suppress(Unreachable):
        engine.dispatch(WOKEN_AT_ONCE)
    return failure or _fault_in(context.run)


def _fault_in(run: Run) -> str | None:
    """Says why a run has failed or is stuck, unless it only waits as it was told to."""
    if run.status is Status.FAILED or (run.needs_attention and run.reason not in INTENDED_WAITS):
        return one_line(f"{run.status} ({run.reason}). {run.detail}", 500)
    return None


def _block_as_stored(context: JobContext, error: Exception) -> None:
    """Blocks a run whose changes cannot even be written, which would otherwise be revived for ever."""
    if lease := context.engine.runs.claim(context.run.id, context.lease.token):
        fresh = JobContext(context.engine, lease, context.shutting_down)
        lease.release(finish.block_after_error(fresh, Reason.INTERNAL_ERROR, one_line(repr(error), 500)))


def _lock_and_advance(context: JobContext, left: str | None) -> tuple[str | None, Stop | None]:
    run, failure = context.run, None
    stop: Stop | None = None
    with renewing(context.lease, context.engine.config.heartbeat):
        try:
            context.engine.home.make_folders_of(run.id, run.placement.run_dir)
            with fence(context.workspace.folder / "fence", context.lease.token, context.lease.renew):
                _take_over(context, left)
                if run.result.accepting and context.lease.stop is not Stop.CANCEL:
                    stop = context.lease.stop
                    finish.accept(context)
                else:
                    failure = _advance_if_free(context)
                    if not run.status.final and (stop := context.lease.stop):
                        finish.stop(context, stop)
                folder_lock.remember_folder(context)
                hand_edits.remember_files(context)
                manual_runs.report_back(context)
                if not run.has_job or not (run.placement.run_dir / "state.json").exists():
                    context.write_folder()  # otherwise the next job does, without holding its agent up
        except (Stale, Unreachable):
            raise
        except Exception as error:
            log.exception("Run %s failed in its job", run.id)
            failure = one_line(str(error) or repr(error), 500)
            reason = _reason_for(context, error)
            if blamed := _blamed_on_workflow(context, error):
                reason, failure = Reason.REPLAY_FAILED, blamed
            stop = finish.block_after_error(context, reason, failure)
            hand_edits.remember_files(context)
    if run.needs_attention and run.reason != Reason.PUBLISH_FAILED:  # a person may now mend what checks need
        run.work.waits += 1
        shared_baseline.forget_all(context.engine.home)
    return failure, stop


def _advance_if_free(context: JobContext) -> str | None:
    """An attempt that git's end cuts short is left open, and the next job concludes it."""
    workspace = context.workspace
    try:
        if dependencies.are_met(context) and manual_runs.queue_may_work(context):
            return advance(context)
    except GitStopped:
        pass
    except GitFailed as error:
        if disk.is_full(workspace.folder) or not (
            isinstance(workspace, Clone) and workspace.discard_if_damaged()
        ):
            raise
        context.lease.log(f"The run's own git history is damaged. {error}")
        return str(error)
    return None


def _blamed_on_workflow(context: JobContext, error: Exception) -> str | None:
    """A workflow's code also runs within steps: its actions, templates and answers' validators."""
    if isinstance(error, ReplayFailed | registry.UnknownWorkflow):
        return str(error)
    if registry.is_built_in(context.run.settings) or isinstance(error, GitFailed):
        return None
    place = place_of(error, registry.folder_of(context.run.settings, context.engine.home.workflows))
    if not place and isinstance(error, jinja2.TemplateError):  # a template that is text has no file
        place = f"{context.run.settings.workflow}, the template of the role {context.run.job.role}: "
    return f"{place}{one_line(repr(error), 400)}" if place else None


def _reason_for(context: JobContext, error: Exception) -> Reason:
    if not isinstance(error, Problem | OSError):
        return Reason.INTERNAL_ERROR
    # git has many ways to say it.
    full = disk.NO_SPACE in str(error) or disk.is_full(context.workspace.folder)
    return Reason.DISK_FULL if full else Reason.WORKSPACE_FAILED


def _take_over(context: JobContext, left: str | None) -> None:
    """Kills whatever the last job left running, and takes in what has happened to the run's files since."""
    run = context.run
    if run.status is Status.RESUMING or any(step.in_flight for step in context.journal.values()):
        sweep(context.mark)
        context.workspace.clear_locks()
    may_be_edited = run.status is not Status.IN_PROGRESS or run.work.tree_left or context.lease.stop
    run.move(Status.IN_PROGRESS)
    if left:
        failover.resume_from_backup(context, left)
    elif may_be_edited:
        hand_edits.take_in(context)
    follow_ups.put_back_refused(context)
