"""The commands with which an agent keeps its record: state init, update, checkpoint, error."""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from superloop.cli.options import option
from superloop.cli.terminal import show
from superloop.model.errors import BadInput
from superloop.model.status import Status

if TYPE_CHECKING:
    from superloop.model.record import Entry, StageChange

app = typer.Typer(help="For agents: keep a record to resume from.", rich_markup_mode=None)
Id = Annotated[
    str | None, Argument(metavar="[ID]", help="By default, the one unfinished run.", show_default=False)
]
One = str | None
Many = list[str] | None


@app.command()
def init(
    goal: Annotated[str, option("--goal", metavar="TEXT", help="What should be done.")] = "",
    condition: Annotated[str, option("--condition", metavar="TEXT", help="How to tell that it is.")] = "",
    name: Annotated[One, option("--name", metavar="NAME", help="To use in place of the id.")] = None,
    check: Annotated[Many, option("--check", metavar="CMD", help="Must exit 0. Repeatable.")] = None,
    stage: Annotated[Many, option("--stage", metavar="TEXT", help="In order. Repeatable.")] = None,
    unattended: Annotated[bool, Option("--unattended", help="The watchdog takes over if you stop.")] = False,
) -> None:
    """Begin a record, and print its id. In a job, only the condition and the stages count."""
    from superloop.model.record import MOST_STAGES, Begin
    from superloop.record.inbox import Inbox

    if len(stage or []) > MOST_STAGES:
        raise BadInput(f"A record has at most {MOST_STAGES} stages.")
    entry = Begin(time=time.time(), condition=condition, stages=stage or [])
    if inbox := Inbox.of_this_job():
        inbox.add(entry)
        show(os.environ["SUPERLOOP_RUN"])
    else:
        from superloop.cli import by_hand

        show(by_hand.begin(Path.cwd(), goal, name, check or [], entry, unattended=unattended))


@app.command()
def update(
    run: Id = None,
    action: Annotated[One, option("--action", metavar="TEXT", help="What you are about to do.")] = None,
    done: Annotated[
        Many, option("--done", metavar="TEXT", help="What you have verified. Repeatable.")
    ] = None,
    next_: Annotated[One, option("--next", metavar="TEXT", help="What comes afterwards.")] = None,
    stage_set: Annotated[Many, option("--stage-set", metavar="N:STATUS:NOTE", help="Repeatable.")] = None,
    status: Annotated[One, option("--status", metavar="STATUS", help="COMPLETED needs --evidence.")] = None,
    evidence: Annotated[str, option("--evidence", metavar="TEXT", help="What shows that it is done.")] = "",
) -> None:
    """Record an action, finished work, a stage's status or the run's."""
    from superloop.model.record import Update

    wanted = None if status is None else _status(status, "--status")
    if wanted is Status.COMPLETED and not evidence.strip():
        raise BadInput("--status COMPLETED needs --evidence: what you ran, and what it showed.")
    stages = [*map(_stage_change, stage_set or [])]
    _add(
        run,
        Update(time=time.time(), action=action, done=done or [], next=next_, stages=stages),
        wanted,
        evidence,
    )


@app.command()
def checkpoint(
    summary: Annotated[str, option("--summary", metavar="TEXT", help="What exists now.")],
    run: Id = None,
    verification: Annotated[str, option("--verification", metavar="TEXT", help="How you know.")] = "",
) -> None:
    """Record a point to resume from, and print its number."""
    from superloop.model.record import Checkpoint

    _add(run, Checkpoint(time=time.time(), summary=summary, verification=verification))


@app.command()
def error(
    what: Annotated[str, option("--error", metavar="TEXT", help="What went wrong.")],
    run: Id = None,
    step: Annotated[str, option("--step", metavar="NAME", help="What you were trying.")] = "",
    strategy: Annotated[str, option("--strategy", metavar="TEXT", help="What you will try next.")] = "",
) -> None:
    """Record a failure, and print what to do. The third in a row on one step blocks the run."""
    from superloop.model.record import Error

    _add(run, Error(time=time.time(), error=what, step=step, strategy=strategy))


def _add(run: str | None, entry: "Entry", status: Status | None = None, evidence: str = "") -> None:
    from superloop.record.inbox import Inbox

    if not (inbox := Inbox.of_this_job()):
        from superloop.cli import by_hand

        show(by_hand.add(Path.cwd(), run, entry, status, evidence))
    elif run and not os.environ["SUPERLOOP_RUN"].startswith(run):
        raise BadInput(f"This job is of run {os.environ['SUPERLOOP_RUN']}, not {run}. Leave the id out.")
    else:
        said = inbox.add(entry)
        show(
            "Recorded. Only the gate ends a queued run: finish your turn, and it will run the checks."
            if status and status is not Status.IN_PROGRESS
            else said
        )


def _status(typed: str, flag: str) -> Status:
    try:
        return Status("_".join(typed.upper().replace("-", " ").split()))
    except ValueError:
        raise BadInput(f"{flag}: {typed!r} is not a status. Choose from: {', '.join(Status)}.") from None


def _stage_change(typed: str) -> "StageChange":
    from superloop.model.record import MOST_STAGES, StageChange

    number, status, note = (*typed.replace("\uff1a", ":").split(":", 2), "", "")[:3]
    if number.strip() not in map(str, range(1, MOST_STAGES + 1)):
        raise BadInput(f"--stage-set {typed!r}: expected N:STATUS:NOTE, with N from 1 to {MOST_STAGES}.")
    return StageChange(number=int(number), status=_status(status, "--stage-set"), note=note)
