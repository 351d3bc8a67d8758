"""Watches a manual (hand-kept) run: one that an agent works on by itself, outside Celery.

If that agent dies, a worker takes over. If it only falls silent, a person may be asked first.
"""

from contextlib import suppress
from pathlib import Path

from superloop.checks.exec_env import of_workspace
from superloop.checks.shell import Shell
from superloop.engine.control import hand_kept
from superloop.engine.job import finish
from superloop.engine.job.context import JobContext
from superloop.model.ending import AttemptAborted
from superloop.model.errors import BadInput
from superloop.model.question import Choice, Question
from superloop.model.record import AgentRecord
from superloop.model.status import Reason, Status
from superloop.model.wait import Wait
from superloop.record import manual
from superloop.record.manual import ManualRun
from superloop.workflow.requests import AskPerson, Complete, Fail

SILENCE_SECONDS = 900
LOOK_SECONDS = 60
QUESTION = Question(
    text="Its agent has gone silent, and whether it still runs cannot be told. Take the run over?",
    choices={"take": "start another agent in the folder", "wait": "ask again later"},
)


def queue_may_work(context: JobContext) -> bool:
    """Returns True if the queue may work on the run. Otherwise the run has been blocked or ended."""
    run = context.run
    if run.manual_dir is None or run.started_at:
        return True
    if (found := manual.read(run.manual_dir)).status.final and _end_as_its_agent_did(
        context, found, run.manual_dir
    ):
        return False
    silence, now = run.settings.stall or SILENCE_SECONDS, context.now()
    with manual.changing(run.manual_dir) as found:  # so that its agent cannot write in between
        run.record = AgentRecord.model_validate(found.model_dump(include={*AgentRecord.model_fields}))
        alive = found.owner.is_alive if found.owner else None
        if not found.taken_over and (alive or now < (found.updated_at or 0) + silence):
            _check_again_later(context, "Its own agent is at work.", min(silence, LOOK_SECONDS))
        elif found.taken_over or alive is False or _person_allows_takeover(context, silence):
            found.taken_over, found.status, found.evidence = True, Status.IN_PROGRESS, None
            run.record.errors_in_a_row = 0
            context.lease.log("Its own agent is gone, so the queue takes it over.")
    return run.status is Status.IN_PROGRESS


def report_back(context: JobContext) -> None:
    """Copies the run's progress and status back to the manual run's own record."""
    run = context.run
    if run.manual_dir is None:
        return
    with suppress(OSError, BadInput):
        if manual.read(run.manual_dir).taken_over:
            with manual.changing(run.manual_dir) as found:
                for name, value in run.record:
                    setattr(found, name, value)
                found.status, found.evidence = run.status, run.result.evidence


def _check_again_later(context: JobContext, detail: str, seconds: float) -> None:
    finish.block(context.lease, Wait(reason=Reason.HAND_KEPT, detail=detail, until=context.now() + seconds))


def _person_allows_takeover(context: JobContext, silence: float) -> bool:
    name = f"takeover-{context.run.record.updated_at:.0f}"
    if not (name in context.journal and context.journal[name].done):
        finish.ask(context.lease, AskPerson(name, QUESTION))
    elif Choice.model_validate(context.journal[name].result).key == "wait":
        context.journal[name].reopen()
        _check_again_later(context, "It is left to its own agent.", silence)
    return context.run.status is Status.IN_PROGRESS


def _end_as_its_agent_did(context: JobContext, found: ManualRun, place: Path) -> bool:
    """Ends the run as its agent's record says. The agent can write that file, so COMPLETED is checked."""
    run = context.run
    if found.status is not Status.COMPLETED:
        finish.end(context, Fail(Reason.HAND_KEPT, f"Its own agent ended it {found.status}."))
        return True
    shell = Shell(
        run,
        run.placement.run_dir / "transcripts" / "checks",
        context.mark,
        context.lease.log,
        context.should_stop,
    )
    exec_env = of_workspace(run, context.workspace, context.mark)
    try:
        report = hand_kept.verdict(shell, exec_env, place)
        if report.passed:
            finish.end(context, Complete(found.claim), found.evidence_once_passed(report))
    except AttemptAborted:
        _check_again_later(context, "Its checks were interrupted.", 0)
    return run.status is not Status.IN_PROGRESS
