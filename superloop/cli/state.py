"""`superloop state` is how an agent keeps its record: init, update, checkpoint, error and ask."""

import os
import time
from typing import Annotated

import typer
from typer import Argument, Option

from superloop.api import job_record
from superloop.api.errors import BadInput
from superloop.cli.shared.options import Many, One, option
from superloop.cli.shared.terminal import inform, show
from superloop.model.record import MOST_STAGES, Ask, Begin, Checkpoint, Entry, Error, StageChange, Update
from superloop.model.status import Status
from superloop.model.text import clip

command = typer.Typer(rich_markup_mode=None)
Id = Annotated[
    str | None, Argument(metavar="[ID]", help="By default, the one unfinished run.", show_default=False)
]


@command.command()
def init(
    goal: Annotated[str, option("--goal", metavar="TEXT", help="What should be done.")] = "",
    condition: Annotated[str, option("--condition", metavar="TEXT", help="How to tell that it is.")] = "",
    name: Annotated[One, option("--name", metavar="NAME", help="To use in place of the id.")] = None,
    check: Annotated[Many, option("--check", metavar="CMD", help="Must exit 0. Repeatable.")] = None,
    stage: Annotated[Many, option("--stage", metavar="TEXT", help="In order. Repeatable.")] = None,
    unattended: Annotated[bool, Option("--unattended", help="The watchdog takes over if you stop.")] = False,
) -> None:
    """Begin a record, and print its id. In a job, only the condition and the stages count."""
    if len(stage or []) > MOST_STAGES:
        raise BadInput(f"A record has at most {MOST_STAGES} stages.")
    entry = Begin(time=time.time(), condition=condition, stages=stage or [])
    if job_record.is_in_job(os.environ):
        job_record.add(os.environ, None, entry)
        show(job_record.run_of(os.environ))
    else:
        from superloop.api import manual_runs, session  # in a job, these would double the command's time

        with session.Session(inform=inform) as own:
            show(manual_runs.begin(own, goal, name, check or [], entry, unattended=unattended))


@command.command()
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


@command.command()
def checkpoint(
    summary: Annotated[str, option("--summary", metavar="TEXT", help="What exists now.")],
    run: Id = None,
    verification: Annotated[str, option("--verification", metavar="TEXT", help="How you know.")] = "",
) -> None:
    """Record a point to resume from, and print its number."""
    _add(run, Checkpoint(time=time.time(), summary=summary, verification=verification))


@command.command()
def error(
    what: Annotated[str, option("--error", metavar="TEXT", help="What went wrong.")],
    run: Id = None,
    step: Annotated[str, option("--step", metavar="NAME", help="What you were trying.")] = "",
    strategy: Annotated[str, option("--strategy", metavar="TEXT", help="What you will try next.")] = "",
) -> None:
    """Record a failure, and print what to do. The third in a row on one step blocks the run."""
    _add(run, Error(time=time.time(), error=what, step=step, strategy=strategy))


@command.command()
def ask(
    question: Annotated[str, option("--question", metavar="TEXT", help="What a person must decide.")],
    run: Id = None,
    choice: Annotated[Many, option("--choice", metavar="TEXT", help="A possible answer. Repeatable.")] = None,
) -> None:
    """Stop a queued run with a question for its user. That is no strike."""
    if not job_record.is_in_job(os.environ):
        raise BadInput("Only the agent of a queued run asks this way. Ask the person who started you.")
    if not question.strip():
        raise BadInput("--question is empty. Say what a person must decide.")
    _add(run, Ask(time=time.time(), question=clip(question, 4000), choices=choice or []))


def _add(run: str | None, entry: Entry, status: Status | None = None, evidence: str = "") -> None:
    if not job_record.is_in_job(os.environ):
        from superloop.api import manual_runs, session  # in a job, these would double the command's time

        with session.Session(inform=inform) as own:
            show(manual_runs.add(own, run, entry, status, evidence))
        return
    said = job_record.add(os.environ, run, entry)
    if status and status is not Status.IN_PROGRESS:
        said = "Recorded. Only the gate ends a queued run: finish your turn, and it will run the checks."
    show(said)


def _status(typed: str, flag: str) -> Status:
    try:
        return Status("_".join(typed.upper().replace("-", " ").split()))
    except ValueError:
        raise BadInput(f"{flag}: {typed!r} is not a status. Choose from: {', '.join(Status)}.") from None


def _stage_change(typed: str) -> StageChange:
    number, status, note = (*typed.replace("\uff1a", ":").split(":", 2), "", "")[:3]
    if number.strip() not in map(str, range(1, MOST_STAGES + 1)):
        raise BadInput(f"--stage-set {typed!r}: expected N:STATUS:NOTE, with N from 1 to {MOST_STAGES}.")
    return StageChange(number=int(number), status=_status(status, "--stage-set"), note=note)
