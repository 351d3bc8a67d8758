"""Defines a schedule: a goal that becomes a new run at each due time."""

from superloop.model.template import Template
from superloop.model.timetable import Timetable


class Schedule(Template):
    name: str
    timetable: Timetable
    goal: str
    node: str | None
    """The node that has the target, or None for a URL, whose schedule any node may fire."""

    revision: str = ""
    """A random value that changes at every write. A write succeeds only if it shows the one before."""
    due_at: float
    firing: str | None = None
    """The id of the run for `due_at`. It is stored before the run is, so that the run is made once."""
    problem: str | None = None
    """The reason why the run for `due_at` could not be made yet."""
    last_run: str | None = None
    skipped: int = 0
    """The number of due times that were skipped because `last_run` had not ended."""

    def upcoming(self, now: float, count: int) -> list[float]:
        """Lists the next due times. The first is in the past while the schedule is overdue."""
        times = [self.due_at]
        while len(times) < count:
            times.append(self.timetable.after(max(now, times[-1] + 0.001), self.due_at))
        return times
