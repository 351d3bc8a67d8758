"""The main loop of a job, which is one Celery task of a run.

It runs the workflow again over the stored results of its steps, and performs the first unfinished one.
"""

import logging

from superloop.engine import steps
from superloop.engine.job import (
    attempts,
    backup,
    completion,
    family,
    finish,
    folder_lock,
    follow_ups,
    own_code,
)
from superloop.engine.job.context import JobContext
from superloop.engine.submit import workflows
from superloop.model.journal import has_been_written_to
from superloop.model.status import Reason, Status
from superloop.model.text import one_line
from superloop.model.wait import Wait
from superloop.process import disk
from superloop.workflow import registry
from superloop.workflow.blame import ReplayFailed
from superloop.workflow.definition import Replay
from superloop.workflow.registry import BrokenWorkflow, UnknownWorkflow
from superloop.workflow.requests import AskPerson, AwaitChildren, Complete, Fail, Prepare, RunCommands, Strike
from superloop.workspace.clone import Clone

log = logging.getLogger(__name__)


def advance(context: JobContext) -> str | None:
    """Performs any quick steps and at most one slow one. Returns what went wrong, or None."""
    run, journal, failure, attempted = context.run, context.journal, None, False
    if run.started_at is None and not _start(context):
        return None
    disk.require_room(context.workspace.folder, run.placement.workspace, run.placement.run_dir)
    done = {name for name, step in journal.items() if step.done}
    while run.status is Status.IN_PROGRESS and not run.wait:
        if context.lease.stop and not (registry.is_built_in(run.settings) or _has_open_attempt(context)):
            break  # so that even a workflow that hangs can be stopped
        _notice_missing_workspace(context)
        if (replay := _replay(context)) is None:
            return run.detail
        done = _log_routes(context, replay, done)
        match instruction := replay.instruction:
            case Strike():
                failure = attempts.strike(context, instruction)
            case Complete() | Fail() if context.lease.stop:
                break
            case Complete() if not completion.evidence_holds(context, replay.evidence):
                pass
            case Complete() if not follow_ups.all_notes_are_heard(context):
                pass
            case Complete() | Fail():
                finish.end(context, instruction, replay.evidence)
            case AskPerson():
                finish.ask(context.lease, instruction)
            case _ if attempts.recover(context, instruction):
                pass
            case AwaitChildren():
                if context.lease.stop:  # children that pause with it are not stuck
                    break
                family.await_children(context, instruction)
            case _ if steps.is_quick(run.settings, instruction) and not context.should_stop():
                run.job = steps.job_for(run.settings, instruction)
                if folder_lock.may_work(context):
                    attempts.make(context, instruction)
            case _:
                wanted = steps.job_for(run.settings, instruction)
                # The message's time limit and label are those of the step that it was sent for.
                if attempted or wanted != run.job or context.should_stop():
                    run.job = wanted
                    break
                if folder_lock.may_work(context):
                    failure, attempted = attempts.make(context, instruction), True
        backup.push_if_behind(context)
    if run.parent and run.reason == Reason.THREE_STRIKES:  # its parent is not kept waiting for a revival
        finish.end(context, Fail(Reason.THREE_STRIKES, run.detail or "", run.result.last_account or None))
    return failure


def _has_open_attempt(context: JobContext) -> bool:
    return any(step.in_flight for step in context.journal.values())


def _start(context: JobContext) -> bool:
    """Marks the run as started.

    If the job must stop at once, returns False: the run stays queued, with its place and deadline intact.
    """
    run = context.run
    if context.should_stop():
        run.move(Status.PENDING)
        return False
    run.started_at = context.now()
    run.set_deadline(given=run.created_at, started=run.started_at)
    return True


def _notice_missing_workspace(context: JobContext) -> None:
    prepare = context.journal.get(Prepare().name)
    workspace = context.workspace
    if not (prepare and prepare.done):
        return
    if isinstance(workspace, Clone) and workspace.is_of_format_1 and not has_been_written_to(context.journal):
        workspace.invalidate()  # it has no record of what `--setup` changed
    if not workspace.exists:
        context.lease.log("The workspace is missing, damaged or outdated, so it is made again.")
        prepare.done = False


def _replay(context: JobContext) -> Replay | None:
    """Replays the run's workflow. If that cannot be done, blocks the run and returns None."""
    run, engine = context.run, context.engine
    if not registry.is_built_in(run.settings):
        context.with_redis(lambda: workflows.fetch(engine, run.settings))
        context.save()  # its code may end this process
    try:
        with own_code.watched(context, "replay"):
            workflow = registry.of(run, engine.home.workflows)
            if workflow.version < run.workflow_version:
                raise UnknownWorkflow(run.settings.workflow)
            if not context.journal:
                run.workflow_version = workflow.version
            replay = workflow.replay(run, context.journal)
    except UnknownWorkflow:
        lacks = f"version {run.workflow_version} of the workflow" if run.workflow_version > 1 else "workflow"
        detail = (
            f"This node has no {lacks} {run.settings.workflow!r}. Install what has it, or cancel the run."
        )
        finish.block(context.lease, Wait(reason=Reason.UNKNOWN_WORKFLOW, detail=detail))
        return None
    except BrokenWorkflow as error:
        finish.block(context.lease, Wait(reason=Reason.REPLAY_FAILED, detail=str(error)))
        return None
    except ReplayFailed as error:
        log.exception("Run %s does not replay", run.id)
        finish.block(context.lease, Wait(reason=Reason.REPLAY_FAILED, detail=str(error), redo=error.step))
        return None
    if not _measures_again(context, replay):
        context.lease.display = replay.view.display
    return replay


def _measures_again(context: JobContext, replay: Replay) -> bool:
    """Returns True if the replay stopped at commands that have a result, short of what the run has done."""
    request = replay.instruction
    step = context.journal.get(request.name) if isinstance(request, RunCommands) else None
    return bool(step and step.result)


def _log_routes(context: JobContext, replay: Replay, done_before: set[str]) -> set[str]:
    """Logs the workflow's decisions after each newly finished step, and returns all finished steps."""
    done = {name for name, step in context.journal.items() if step.done}
    for name in done - done_before:
        for route in replay.view.routes.get(name, []):
            context.lease.log(f"{route.source} -> {route.to}. {one_line(route.why, 600)}")
        for text in replay.view.announcements.get(name, []):
            context.lease.log(one_line(text, 600))
    return done
