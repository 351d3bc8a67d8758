"""Adds, lists and removes schedules."""

from contextlib import suppress
from typing import Any

import tzlocal

from superloop.api.models import RunInfo, ScheduleInfo
from superloop.api.session import Session
from superloop.api.submitting import draft
from superloop.engine.engine import Engine
from superloop.engine.submit import schedules
from superloop.model.errors import BadInput, NotFound, Unreadable
from superloop.model.schedule import Schedule
from superloop.model.text import plain
from superloop.model.timetable import Timetable
from superloop.services import stack
from superloop.store.schedules import Schedules

TIMES_SHOWN = 3


def add(
    session: Session, name: str, when: str, timezone: str | None, goal: str, options: dict[str, Any]
) -> ScheduleInfo:
    timetable = Timetable(when=when.strip(), timezone=timezone or _own_zone())
    drafted = draft(session, goal, options, unattended=True)
    added = schedules.add(session.engine, name, timetable, drafted)
    session.ensure_worker(session.home.node)
    return _info(session.engine, added)


def listing(session: Session) -> list[ScheduleInfo]:
    store, found = Schedules(session.engine.redis), []
    for name in store.names():
        try:
            if schedule := store.get(name):
                found.append(_info(session.engine, schedule))
        except Unreadable as error:
            found.append(ScheduleInfo(name=name, problem=str(error)))
    return found


def remove(session: Session, name: str) -> None:
    store = Schedules(session.engine.redis)
    with suppress(Unreadable):
        if schedule := store.get(name):
            schedules.forget_variables(schedule)
    if not store.remove(name):
        raise NotFound(f"There is no schedule {name!r}. `superloop schedule list` lists them.")


def _own_zone() -> str:
    try:
        return tzlocal.get_localzone_name() or "UTC"
    except (KeyError, ValueError):
        raise BadInput("This machine's time zone has no name. Give one with --timezone.") from None


def _info(engine: Engine, schedule: Schedule) -> ScheduleInfo:
    timetable, last = schedule.timetable, schedules.stored_run(engine, schedule.last_run)
    times = schedule.upcoming(engine.redis.now(), TIMES_SHOWN)
    return ScheduleInfo(
        name=schedule.name,
        when=timetable.when,
        timezone=timetable.timezone,
        goal=plain(schedule.goal),
        workflow=schedule.settings.workflow,
        target=plain(schedule.settings.target),
        base=schedule.settings.base,
        node=schedule.node,
        next=[timetable.local(time).isoformat(timespec="seconds") for time in times],
        last_run=schedule.last_run,
        last_status=RunInfo.of_any(last, engine.home).status if last else None,
        skipped=schedule.skipped,
        problem=schedule.problem or _without_beat(engine, schedule),
    )


def _without_beat(engine: Engine, schedule: Schedule) -> str | None:
    if stack.has_beat(engine, schedule.node):
        return None
    where = f" on node {schedule.node}" if schedule.node else ""
    return f"No beat is running{where} to fire it. Start one with `superloop up` or `superloop beat`."
