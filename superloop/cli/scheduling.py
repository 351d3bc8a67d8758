"""The commands for schedules: add, list, remove."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument

from superloop.cli import options as o
from superloop.cli import starting
from superloop.cli.terminal import show, show_json, tell
from superloop.model.errors import BadInput
from superloop.model.text import one_line

if TYPE_CHECKING:
    from superloop.reports.schedules import Listed

app = typer.Typer(help="Start a run at set times.", rich_markup_mode=None)
Name = Annotated[str, Argument(metavar="NAME", help="The schedule's name.")]


def _with_the_options_of_start(command: Any) -> Callable[..., None]:
    """Puts them in place of the command's `**options`."""
    *own, _ = inspect.signature(command).parameters.values()
    of_start = inspect.signature(starting.start).parameters.values()
    taken = [p.replace(kind=p.KEYWORD_ONLY) for p in of_start if p.name not in {"context", "detach"}]
    command.__signature__ = inspect.Signature([*own, *taken])
    command.__annotations__ = {p.name: p.annotation for p in [*own, *taken]}
    return command  # type: ignore[no-any-return]


@app.command("add")
@_with_the_options_of_start
def add(
    schedule: Name,
    when: Annotated[
        str, Argument(metavar="WHEN", help="Five cron fields in quotes, or an interval: 30s, 10m, 2h, 1d.")
    ],
    timezone: Annotated[
        str | None, o.option("--timezone", metavar="ZONE", help="Such as Europe/Berlin (this machine's).")
    ] = None,
    **options: Any,
) -> None:
    """Add a schedule. It takes the options of `start`."""
    from superloop.cli import follow
    from superloop.engine import schedules
    from superloop.model.timetable import Timetable
    from superloop.reports.schedules import listed
    from superloop.services.connect import connected

    timetable = Timetable(when=when.strip(), timezone=timezone or _own_zone())
    drafted = starting.drafted(options, unattended=True)
    with connected() as engine:
        added = schedules.add(engine, schedule, timetable, drafted)
        follow.see_to_workers(engine, engine.home.node)
        show(_described(listed(engine, added)))


@app.command("list")
def list_(as_json: o.Json = False) -> None:
    """List the schedules, with their next times."""
    from superloop.reports.schedules import listed
    from superloop.services.connect import connected
    from superloop.store.schedules import Schedules

    with connected() as engine:
        found = [listed(engine, schedule) for schedule in Schedules(engine.redis).all()]
    if as_json:
        show_json([schedule.model_dump() for schedule in found])
    elif found:
        show("\n\n".join(map(_described, found)))
    else:
        tell("No schedules yet. `superloop schedule add NAME WHEN GOAL` makes one.")


@app.command("remove")
def remove(name: Name) -> None:
    """Remove a schedule. A run that it started goes on."""
    from superloop.services.connect import connected
    from superloop.store.schedules import Schedules

    with connected() as engine:
        if not Schedules(engine.redis).remove(name):
            raise BadInput(f"There is no schedule {name!r}. `superloop schedule list` lists them.")
    show(f"Removed the schedule {name}.")


def _own_zone() -> str:
    import tzlocal

    try:
        return tzlocal.get_localzone_name() or "UTC"
    except (KeyError, ValueError):
        raise BadInput("This machine's time zone has no name. Give one with --timezone.") from None


def _described(schedule: "Listed") -> str:
    last = schedule.last_run and f"{schedule.last_run} {schedule.last_status or '(cleaned)'}"
    skipped = f"; due times skipped while it went on: {schedule.skipped}" if schedule.skipped else ""
    facts = {
        "goal": one_line(schedule.goal, 100),
        "target": schedule.target,
        "next": ", ".join(time.replace("T", " ") for time in schedule.next),
        "last run": last and last + skipped,
        "problem": schedule.problem,
    }
    lines = (f"  {label:9} {text}" for label, text in facts.items() if text)
    return "\n".join([f"{schedule.name}: {schedule.when} ({schedule.timezone})", *lines])
