"""Works out the times of a cron expression as Vixie cron does. croniter alone differs from it in places."""

import re
from dataclasses import dataclass
from datetime import datetime, tzinfo

from croniter import CroniterBadDateError, croniter

from superloop.model.durations import YEAR

ALIASES = {"@hourly": "0 * * * *"}
"""The only alias whose meaning matters here. croniter knows them all."""
HORIZON_SECONDS = 50 * YEAR
WHOLE_RANGES = ("0-59", "0-23", "1-31", "1-12", "0-6")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
NUMBERS = {name: n for names, first in ((MONTHS, 1), (WEEKDAYS, 0)) for n, name in enumerate(names, first)}


@dataclass(frozen=True)
class Cron:
    expression: str

    @property
    def names_a_time(self) -> bool:
        """True if neither minute nor hour starts with `*`. Such a time comes once when the clocks change."""
        return not any(field.startswith("*") for field in self._fields[:2])

    def after(self, now: float, zone: tzinfo) -> float:
        """Returns the first time after `now`, or raises one of croniter's errors."""
        expression = " ".join(map(_without_quirks, self._fields, WHOLE_RANGES))
        # A day must match both day fields if one of them starts with `*`, and otherwise either.
        either_day = not any(field.startswith(("*", "?")) for field in self._fields[2::2])
        times = croniter(expression, datetime.fromtimestamp(now, zone), day_or=either_day)
        while (time := times.get_next(float)) < now + HORIZON_SECONDS:
            local = datetime.fromtimestamp(time, zone)
            if self.names_a_time:
                is_due = not local.fold  # an hour that the clocks repeat counts the first time
            else:
                # croniter moves a time that the clocks skip, which cron does only for a named one.
                minutes, hours = times.expanded[:2]
                is_due = all(
                    {value, "*"} & {*field} for value, field in [(local.minute, minutes), (local.hour, hours)]
                )
            if is_due:
                return time
        raise CroniterBadDateError("the clocks always skip it")

    @property
    def _fields(self) -> list[str]:
        expression = self.expression.lower()
        return ALIASES.get(expression, expression).split()


def _without_quirks(field: str, whole_range: str) -> str:
    """Rewrites the parts of a field that croniter misreads: `2-2`, and a `*` in a list."""
    parts = field.split(",")
    for index, part in enumerate(parts):
        ends = re.fullmatch(r"(\w+)-(\w+)(/0*[1-9]\d*)?", part)
        if part == "*" and len(parts) > 1:
            parts[index] = whole_range
        elif ends and _value(ends[1]) == _value(ends[2]):
            parts[index] = ends[1]
    return ",".join(parts)


def _value(word: str) -> str:
    return str(NUMBERS.get(word, word)).lstrip("0")
