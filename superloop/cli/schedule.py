"""`superloop schedule` adds, lists and removes schedules."""

from typing import Annotated, Any

import typer
from typer import Argument

from superloop.api import schedules
from superloop.api.models import ScheduleInfo
from superloop.api.session import Session
from superloop.cli import start
from superloop.cli.shared import options as o
from superloop.cli.shared.options import One, option
from superloop.cli.shared.terminal import inform, show, show_json
from superloop.model.text import one_line

command = typer.Typer(rich_markup_mode=None)
Name = Annotated[str, Argument(metavar="NAME", help="The schedule's name.")]
START_OPTIONS = start.parameters_except("issue", "detach")


@command.command("add")
@o.with_parameters(START_OPTIONS)
def add(
    schedule: Name,
    when: Annotated[
        str, Argument(metavar="WHEN", help="Five cron fields in quotes, or an interval: 30s, 10m, 2h, 1d.")
    ],
    timezone: Annotated[
        One, option("--timezone", metavar="ZONE", help="Such as Europe/Berlin (this machine's).")
    ] = None,
    **options: Any,
) -> None:
    """Add a schedule. It takes the options of `start`."""
    with Session(inform=inform) as session:
        show(_described(schedules.add(session, schedule, when, timezone, *start.goal_and_options(options))))


@command.command("list")
def list_(as_json: o.Json = False) -> None:
    """List the schedules, with their next times."""
    with Session(inform=inform) as session:
        found = schedules.listing(session)
    if as_json:
        show_json([schedule.as_json() for schedule in found])
    elif found:
        show("\n\n".join(map(_described, found)))
    else:
        inform("No schedules yet. `superloop schedule add NAME WHEN GOAL` makes one.")


@command.command("remove")
def remove(name: Name) -> None:
    """Remove a schedule. A run that it started goes on."""
    with Session(inform=inform) as session:
        schedules.remove(session, name)
    show(f"Removed the schedule {name}.")


def _described(schedule: ScheduleInfo) -> str:
    last = schedule.last_run and f"{schedule.last_run} {schedule.last_status or '(cleaned)'}"
    skipped = f"; due times skipped while it went on: {schedule.skipped}" if schedule.skipped else ""
    facts = {
        "goal": one_line(schedule.goal, 100),
        "target": schedule.target,
        "base": schedule.base,
        "next": ", ".join(time.replace("T", " ") for time in schedule.next),
        "last run": last and last + skipped,
        "problem": schedule.problem,
    }
    lines = (f"  {label:9} {text}" for label, text in facts.items() if text)
    when = f"{schedule.when} ({schedule.timezone})" if schedule.when else "cannot be read"
    return "\n".join([f"{schedule.name}: {when}", *lines])
