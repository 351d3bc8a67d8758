"""Stores schedules in Redis. Of two writes that start from the same revision, only one succeeds."""

import secrets

from superloop.model.errors import BadInput, Unreadable
from superloop.model.schedule import Schedule
from superloop.store.codec import DAMAGE, describe
from superloop.store.connection import PREFIX, Connection
from superloop.store.scanner import MOST_IN_A_TICK

FORMAT = 2
"""A release that knows only format 1 would fire a schedule without its sandbox."""
ANY_NODE = "any"


class Schedules:
    def __init__(self, redis: Connection) -> None:
        self._redis = redis

    def save(self, schedule: Schedule, wake_at: float | None = None) -> bool:
        """Stores a schedule. Returns False if somebody else has changed it, or a new one's name is taken."""
        read, schedule.revision = schedule.revision, secrets.token_hex(8)
        record = FORMAT, schedule.model_dump_json(), schedule.node or ANY_NODE, wake_at or schedule.due_at
        return bool(self._redis.script("schedule_save", schedule.name, read, schedule.revision, *record))

    def get(self, name: str) -> Schedule | None:
        version, record = self._redis.command("HMGET", f"{PREFIX}schedule:{name}", "format", "schedule")
        if record is None:
            return None
        try:
            if int(version) > FORMAT:
                raise Unreadable(
                    f"Schedule {name} was stored by a newer superloop (format {version}). Upgrade."
                )
            schedule = Schedule.model_validate_json(record)
            schedule.timetable.after(schedule.due_at, schedule.due_at)  # an older release may have misread it
            return schedule
        except (*DAMAGE, BadInput) as error:
            raise Unreadable(
                f"Schedule {name} is damaged ({describe(error)}). Remove it, and add it again."
            ) from None

    def names(self) -> list[str]:
        return sorted(self._redis.command("SMEMBERS", f"{PREFIX}schedules"))

    def due(self, node: str) -> list[str]:
        return list(self._redis.script("schedule_due", MOST_IN_A_TICK, FORMAT, node, ANY_NODE))

    def remove(self, name: str) -> bool:
        return bool(self._redis.script("schedule_remove", name))
