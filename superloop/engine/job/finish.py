"""Ends a run (completed, failed or cancelled) or blocks it, from inside its job."""

from contextlib import suppress
from dataclasses import replace

from superloop.engine.job import acceptance, backup, passed_children, surprises
from superloop.engine.job.context import JobContext
from superloop.model.errors import Problem
from superloop.model.run import Job
from superloop.model.status import Evidence, Reason, Status, Stop
from superloop.model.text import one_line
from superloop.model.wait import Wait
from superloop.store.lease import Lease
from superloop.workflow.requests import AskPerson, Complete, Outcome, open_step
from superloop.workspace import history
from superloop.workspace.clone import Clone
from superloop.workspace.git import GitFailed
from superloop.workspace.workspace import Workspace


def block(lease: Lease, wait: Wait) -> None:
    lease.run.move(Status.IN_PROGRESS)
    lease.run.move(Status.BLOCKED, wait)
    lease.log(f"Blocked ({wait.reason}). {wait.detail}")


def ask(lease: Lease, request: AskPerson) -> None:
    step = open_step(lease.journal, request)
    lease.run.job = Job(step=step.name, role=step.role, time_limit=0)
    headline = one_line(request.question.text.partition("\n")[0], 600)
    block(lease, Wait(reason=Reason.QUESTION, detail=headline, question=request.question))


def end(
    context: JobContext,
    outcome: Outcome,
    evidence: Evidence | None = None,
    workspace: Workspace | None = None,
) -> None:
    """Ends the run. The checked commit is published first, so that a COMPLETED run always has its branch."""
    context.save()
    result = context.run.result
    result.answer = outcome.answer
    if not isinstance(outcome, Complete):
        passed_children.keep(context, cancelled=False)
    try:
        _publish(context, workspace or context.workspace, evidence if isinstance(outcome, Complete) else None)
    except GitFailed as error:
        result.answer = None
        detail = f"The branch could not be written to the target. {error}"
        block(context.lease, Wait(reason=Reason.PUBLISH_FAILED, detail=detail, until=_next_try(context)))
        return
    if isinstance(outcome, Complete):
        result.evidence, result.accepting = evidence, None
        _close(context, Status.COMPLETED)
    else:
        _close(context, Status.FAILED, outcome.reason, outcome.detail)


def accept(context: JobContext) -> None:
    """Completes the run on a person's word, if its files are still those that they accepted."""
    run = context.run
    git = replace(context.workspace.git, should_stop=bool)
    workspace = context.engine.workspace(run, git)
    fault = acceptance.obstacle(run, workspace)
    accepted = [run.work.commit, run.work.checked]
    if workspace.exists:
        accepted.append(workspace.tree_of(run.work.commit))
    if fault or run.result.accepting not in accepted:
        run.result.accepting = None
        block(
            context.lease, Wait(reason=Reason.PAUSED, detail=fault or "It has changed since it was accepted.")
        )
    else:
        end(context, Complete(run.result.last_account), Evidence.ACCEPTED, workspace)


def stop(context: JobContext, asked: Stop) -> None:
    if asked is Stop.PAUSE:
        block(context.lease, Wait(reason=Reason.PAUSED, detail="It was paused on request."))
        return
    try:
        git = replace(context.workspace.git, is_last_call=True)
        if conflict := context.run.work.conflict:  # no branch is to have conflict markers
            work = context.run.work
            work.commit, work.conflict, work.changed = (
                conflict.parents[0],
                None,
                conflict.parents[0] != work.base,
            )
        passed_children.keep(context, cancelled=True)
        _publish(context, context.engine.workspace(context.run, git), None)
    except GitFailed as error:
        context.lease.log(f"The work so far could not be published, so its workspace is kept: {error}")
    _cancel(context)


def block_after_error(context: JobContext, reason: Reason, detail: str) -> Stop | None:
    """Blocks the run after an error of our own, or cancels it if asked to. Returns the stop request."""
    run, lease = context.run, context.lease
    if not run.status.final:
        if lease.stop is Stop.CANCEL:
            _cancel(context)
        elif reason is Reason.DISK_FULL and not lease.stop:
            detail = f"The disk is full. Make room, and the run goes on. ({detail})"
            block(lease, Wait(reason=reason, detail=detail, until=context.now() + run.settings.probe_every))
        elif reason is Reason.WORKSPACE_FAILED and not lease.stop:
            block(lease, Wait(reason=reason, detail=detail, until=_next_try(context)))
        else:
            block(lease, Wait(reason=reason, detail=detail))
    with suppress(OSError, Problem):
        context.write_folder()
    return lease.stop


def _publish(context: JobContext, workspace: Workspace, evidence: Evidence | None) -> None:
    run, work = context.run, context.run.work
    if not (work.changed or evidence):
        return
    has_work = workspace.exists or (isinstance(workspace, Clone) and workspace.holds(run.work.commit))
    if not has_work and run.can_move:  # it has just left another node
        history.make(workspace.repo, run)
        has_work = True
    if has_work:
        workspace.publish(evidence)
        surprises.note(context, workspace, evidence)
        backup.discard(context, workspace)


def _next_try(context: JobContext) -> float | None:
    """A remote may be back later, so it gets the waits of `revive-after`. A local fault does not pass."""
    run = context.run
    delays = run.settings.revive_after[run.remote_failures :] if run.target.is_url else []
    run.remote_failures += 1
    return context.now() + delays[0] if delays else None


def _cancel(context: JobContext) -> None:
    detail = "It was cancelled on request."
    if parent := context.run.parent:
        detail = f"It was cancelled, on request or because run {parent} had no more use for it."
    if context.run.is_unpublished:
        detail += " Its work could not be put on a branch; its log says why."
    _close(context, Status.CANCELLED, Reason.CANCELLED, detail)


def _close(context: JobContext, status: Status, reason: str | None = None, detail: str | None = None) -> None:
    run = context.run
    run.ended_at, run.result.reason, run.result.detail = context.now(), reason, detail
    run.move(Status.IN_PROGRESS)
    run.move(status)
    context.lease.log(f"{status.capitalize()}. {detail or f'Evidence: {run.result.evidence}.'}")
