"""Watches over a run that an agent keeps by hand, and takes it over once that agent is gone."""

from contextlib import suppress
from pathlib import Path

from superloop.engine import finish
from superloop.engine.hold import Hold
from superloop.engine.moves import AskPerson, Complete, Fail
from superloop.engine.shell import Shell, site_of
from superloop.model.ending import Ended
from superloop.model.errors import BadInput
from superloop.model.question import Choice, Question
from superloop.model.record import Record
from superloop.model.status import Reason, Status
from superloop.record import kept, seal
from superloop.record.kept import Kept

SILENCE_SECONDS = 900
LOOK_SECONDS = 60
QUESTION = Question(
    text="Its agent has gone silent, and whether it still runs cannot be told. Take the run over?",
    choices={"take": "start another agent in the folder", "wait": "ask again later"},
)


def is_ours(hold: Hold) -> bool:
    """If it is not, the run has been parked or ended."""
    run = hold.run
    if run.kept_at is None or run.started_at:
        return True
    if (found := kept.read(run.kept_at)).status.final and _end_as_its_agent_did(hold, found, run.kept_at):
        return False
    silence, now = run.settings.stall or SILENCE_SECONDS, hold.now()
    with kept.changing(run.kept_at) as found:  # so that its agent cannot write in between
        run.record = Record.model_validate(found.model_dump())
        alive = found.owner.is_alive if found.owner else None
        if not found.taken_over and (alive or now < (found.updated_at or 0) + silence):
            finish.block(
                hold, Reason.HAND_KEPT, "Its own agent is at work.", now + min(silence, LOOK_SECONDS)
            )
        elif found.taken_over or alive is False or _person_says_so(hold, silence):
            found.taken_over, found.status, found.evidence = True, Status.IN_PROGRESS, None
            run.record.errors_in_a_row = 0
            hold.lease.say("Its own agent is gone, so the queue takes it over.")
    return run.status is Status.IN_PROGRESS


def report_back(hold: Hold) -> None:
    """Keeps the record in the folder level with the run."""
    run = hold.run
    if run.kept_at and run.started_at:
        with suppress(OSError, BadInput), kept.changing(run.kept_at) as found:
            for name, value in run.record:
                setattr(found, name, value)
            found.status, found.evidence = run.status, run.evidence


def _person_says_so(hold: Hold, silence: float) -> bool:
    name = f"takeover-{hold.run.record.updated_at:.0f}"
    if not (name in hold.journal and hold.journal[name].done):
        finish.ask(hold, AskPerson(name, QUESTION))
    elif Choice.model_validate(hold.journal[name].result).key == "wait":
        hold.journal[name].reopen()
        finish.block(hold, Reason.HAND_KEPT, "It is left to its own agent.", hold.now() + silence)
    return hold.run.status is Status.IN_PROGRESS


def _end_as_its_agent_did(hold: Hold, found: Kept, place: Path) -> bool:
    """The agent can write that file, so its word for COMPLETED is checked."""
    run = hold.run
    if found.status is not Status.COMPLETED:
        finish.end(hold, Fail(Reason.HAND_KEPT, f"Its own agent ended it {found.status}."))
        return True
    shell = Shell(run, run.run_dir / "transcripts" / "checks", hold.mark, hold.lease.say, hold.should_stop)
    site = site_of(run, run.workspace, hold.workspace.folder / "venv", hold.mark)
    try:
        if all(shell.check(command, site).passed for command in run.settings.check):
            tampered = seal.broken(place / seal.FILE, run.workspace, run.settings.check)
            finish.end(hold, Complete(found.evidence_once_passed(tampered), found.claim))
    except Ended:
        finish.block(hold, Reason.HAND_KEPT, "Its checks were interrupted.", hold.now())
    return run.status is not Status.IN_PROGRESS
