"""A schedule: a goal that becomes a new run at each due time."""

from superloop.model.agent import Agent
from superloop.model.settings import StoredSettings
from superloop.model.stored import Stored
from superloop.model.timetable import Timetable


class Schedule(Stored):
    name: str
    timetable: Timetable
    goal: str
    settings: StoredSettings
    agents: dict[str, Agent]
    fallback: Agent | None
    max_calls: int
    path: str
    """The PATH of whoever added it."""
    node: str | None
    """The node that has its target. Any node fires a schedule on a URL."""

    revision: str = ""
    """New at every write, which must show the one before."""
    due_at: float
    firing: str | None = None
    """The id of the run for `due_at`. It is stored before the run is, so that the run is made once."""
    problem: str | None = None
    """Why that run could not be made yet."""
    last_run: str | None = None
    skipped: int = 0
    """Due times that passed because `last_run` had not ended."""

    def upcoming(self, now: float, count: int) -> list[float]:
        """The first is in the past while it is overdue."""
        times = [self.due_at]
        while len(times) < count:
            times.append(self.timetable.after(max(now, times[-1] + 0.001), self.due_at))
        return times
