"""The ways in which a job ends a run or sets it aside."""

from contextlib import suppress

from superloop.engine import backup
from superloop.engine.hold import Hold
from superloop.engine.moves import AskPerson, Complete, Outcome
from superloop.model.errors import Problem
from superloop.model.journal import Step
from superloop.model.run import Job
from superloop.model.status import Reason, Status, Stop
from superloop.model.text import one_line
from superloop.workspace.git import GitFailed
from superloop.workspace.workspace import branch_of


def block(hold: Hold, reason: Reason, detail: str, resume_at: float | None = None) -> None:
    hold.run.move(Status.BLOCKED, reason, detail, resume_at)
    hold.lease.say(f"Blocked ({reason}). {detail}")


def ask(hold: Hold, move: AskPerson) -> None:
    hold.journal.setdefault(move.name, Step(name=move.name, role="person", position=len(hold.journal)))
    hold.run.job = Job(step=move.name, role="person", time_limit=0)
    block(hold, Reason.QUESTION, one_line(move.question.text.partition("\n")[0], 600))
    hold.run.question = move.question


def end(hold: Hold, outcome: Outcome) -> None:
    """The checked commit is published first, so COMPLETED always has its branch."""
    run = hold.run
    hold.save()
    try:
        _publish(hold, even_unchanged=isinstance(outcome, Complete))
    except GitFailed as error:
        mend = f" The target has another {branch_of(run)}: rename it." if "[rejected]" in str(error) else ""
        block(hold, Reason.PUBLISH_FAILED, f"The branch could not be written to the target.{mend} {error}")
        return
    run.answer = outcome.answer
    if isinstance(outcome, Complete):
        run.evidence = outcome.evidence
        _close(hold, Status.COMPLETED)
    else:
        _close(hold, Status.FAILED, outcome.reason, outcome.detail)


def stop(hold: Hold, asked: Stop) -> None:
    hold.run.move(Status.IN_PROGRESS)
    if asked is Stop.PAUSE:
        block(hold, Reason.PAUSED, "It was paused on request.")
        return
    try:
        _publish(hold, even_unchanged=False)
    except GitFailed as error:
        hold.lease.say(f"The work so far could not be published, so its workspace is kept: {error}")
    _cancel(hold)


def give_up(hold: Hold, reason: Reason, detail: str) -> Stop | None:
    """After an error of our own. A broken run can still be cancelled. Returns the stop that it met."""
    run = hold.run
    if not run.status.final:
        run.move(Status.IN_PROGRESS)
        if hold.lease.stop is Stop.CANCEL:
            _cancel(hold)
        elif reason is Reason.DISK_FULL and not hold.lease.stop:
            detail = f"The disk is full. Make room, and the run goes on. ({detail})"
            block(hold, reason, detail, hold.now() + run.settings.probe_every)
        else:
            block(hold, reason, detail)
    with suppress(OSError, Problem):
        hold.write_folder()
    return hold.lease.stop


def _publish(hold: Hold, *, even_unchanged: bool) -> None:
    if hold.run.backup and hold.run.changed and not hold.workspace.exists:  # it has just left another node
        hold.workspace.create([])
    if not hold.workspace.in_place and hold.workspace.exists and (hold.run.changed or even_unchanged):
        hold.run.branch = hold.workspace.publish()
        backup.discard(hold)


def _cancel(hold: Hold) -> None:
    lost = " Its work could not be put on a branch; its log says why." if hold.run.is_unpublished else ""
    _close(hold, Status.CANCELLED, Reason.CANCELLED, f"It was cancelled on request.{lost}")


def _close(hold: Hold, status: Status, reason: Reason | None = None, detail: str | None = None) -> None:
    hold.run.ended_at = hold.now()
    hold.run.move(status, reason, detail)
    hold.lease.say(f"{status.capitalize()}. {detail or f'Evidence: {hold.run.evidence}.'}")
