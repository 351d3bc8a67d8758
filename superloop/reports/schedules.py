"""What `schedule list` says of each schedule."""

from pydantic import BaseModel

from superloop.engine.engine import Engine
from superloop.engine.schedules import stored_run
from superloop.model.schedule import Schedule
from superloop.model.status import Status
from superloop.model.text import plain

TIMES_SHOWN = 3


class Listed(BaseModel):
    name: str
    when: str
    timezone: str
    goal: str
    workflow: str
    target: str
    node: str | None
    next: list[str]
    last_run: str | None
    last_status: Status | None
    skipped: int
    problem: str | None


def listed(engine: Engine, schedule: Schedule) -> Listed:
    timetable, last = schedule.timetable, stored_run(engine, schedule.last_run)
    times = schedule.upcoming(engine.redis.now(), TIMES_SHOWN)
    return Listed(
        name=schedule.name,
        when=timetable.when,
        timezone=timetable.timezone,
        goal=plain(schedule.goal),
        workflow=schedule.settings.workflow,
        target=plain(schedule.settings.target),
        node=schedule.node,
        next=[timetable.local(time).isoformat(timespec="seconds") for time in times],
        last_run=schedule.last_run,
        last_status=last.status if last else None,
        skipped=schedule.skipped,
        problem=schedule.problem or _unattended(engine, schedule),
    )


def _unattended(engine: Engine, schedule: Schedule) -> str | None:
    beats = {alive.node for alive in engine.watch.alive() if alive.service == "watchdog"}
    if beats and schedule.node in {None, *beats}:
        return None
    where = f" on node {schedule.node}" if schedule.node else ""
    return f"No beat is running{where} to fire it. Start one with `superloop up` or `superloop beat`."
