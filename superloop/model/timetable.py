"""Works out when a schedule is due, from a cron expression in a time zone or from an interval."""

from datetime import datetime
from zoneinfo import ZoneInfo

from croniter import CroniterError

from superloop.model.cron import Cron
from superloop.model.durations import YEAR, seconds
from superloop.model.errors import BadInput
from superloop.model.stored import StoredValue
from superloop.model.text import one_line

CORRECTION_SECONDS = 3 * 3600
FORMS = "Give five cron fields in quotes, such as '30 2 * * 1-5', or an interval such as 10m, 2h or 1d."


class Timetable(StoredValue, frozen=True):
    when: str
    timezone: str

    def after(self, now: float, last: float) -> float:
        """Returns the first due time after `now`. An interval counts from `last`, so it does not drift."""
        zone = self.zone()
        if interval := self._interval():
            return last + interval * ((now - last) // interval + 1)
        if len(self.when.split()) != (1 if self.when.startswith("@") else 5):
            raise BadInput(f"{one_line(self.when, 60)!r} is not a time. {FORMS}")
        try:
            return Cron(self.when).after(now, zone)
        except CroniterError as error:
            raise BadInput(f"{one_line(self.when, 60)!r} never comes: {error}. {FORMS}") from None

    def brought_forward(self, due: float, now: float) -> float:
        """Returns what becomes of a due time if the clock has been set back to `now`.

        As in cron, a named time does not come again, unless the step was so long that it is a correction.
        """
        is_named = not self._interval() and Cron(self.when).names_a_time
        return min(due, self.after(now + CORRECTION_SECONDS if is_named else now, due))

    def local(self, time: float) -> datetime:
        return datetime.fromtimestamp(time, self.zone())

    def zone(self) -> ZoneInfo:
        try:
            return ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise BadInput(
                f"There is no time zone {self.timezone!r}. Give a name such as Europe/Berlin or UTC."
            ) from None

    def _interval(self) -> float | None:
        try:
            interval = seconds(self.when)
        except ValueError:
            return None
        if not self.when[-1].isalpha() or not 1 <= interval <= YEAR:
            raise BadInput(f"{self.when!r} is not an interval from 1s to 365d. {FORMS}")
        return interval
