"""Turns a run's history into spans of time, and places them on the report's time axis."""

from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest

from superloop.model.journal import Attempt, Journal, Step
from superloop.model.run import Run
from superloop.model.status import Status

MINUTE, HOUR, DAY = 60, 3600, 86400
TICK_STEPS = [
    1,
    2,
    5,
    15,
    30,
    *(n * MINUTE for n in (1, 2, 5, 15, 30)),
    *(n * HOUR for n in (1, 2, 3, 6, 12)),
]
MOST_TICKS = 9


@dataclass(frozen=True)
class Span:
    kind: str
    """One of agent, check, strike, interruption, wait, blocked and idle."""
    start: float
    end: float
    step: Step | None = None
    attempt: Attempt | None = None


def spans(run: Run, journal: Journal, now: float) -> list[Span]:
    """Lists the run's attempts in the order they were made, and the gaps between them."""
    tries = sorted(
        ((step, attempt) for step in journal.values() for attempt in step.attempts),
        key=lambda pair: pair[1].started_at,
    )
    end = run.ended_at or now
    found = [Span("idle", run.created_at, tries[0][1].started_at if tries else end)]
    for (step, attempt), following in zip_longest(tries, tries[1:]):
        resumed, ended = following[1].started_at if following else end, attempt.ended_at
        counted = attempt.counted_as if attempt.counted_as in {"strike", "interruption", "wait"} else None
        kind = counted or ("agent" if attempt.agent else "check")
        found.append(Span(kind, attempt.started_at, ended or resumed, step, attempt))
        if ended and resumed - ended >= 1:
            gap = "blocked" if run.status is Status.BLOCKED and not following else "idle"
            found.append(Span("wait" if kind == "wait" else gap, ended, resumed))
    return found


@dataclass(frozen=True)
class Scale:
    start: float
    end: float

    @classmethod
    def over(cls, shown: list[Span], since: float = 0) -> "Scale":
        """Fits a scale to the attempts, so that days of being blocked do not squeeze them into a corner."""
        worked = [span for span in shown if span.attempt] or shown
        start = max(since, min(span.start for span in shown))
        end = max(start + 1, *(span.end for span in worked))
        return cls(start, end + (end - start) * 0.04)

    def percent(self, time: float) -> float:
        return round(100 * min(1, max(0, (time - self.start) / (self.end - self.start))), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The axis labels: round local times, each after its position in percent."""
        least = (self.end - self.start) / MOST_TICKS
        step = next((step for step in TICK_STEPS if step >= least), (least // DAY + 1) * DAY)
        form = "%H:%M:%S" if step < MINUTE else "%H:%M"
        if step >= 6 * HOUR:
            form = "%b %d %H:%M"
        offset = local(self.start).utcoffset()
        first = self.start + -(self.start + (offset.total_seconds() if offset else 0)) % step
        times = (first + n * step for n in range(MOST_TICKS + 1))
        return [(self.percent(time), local(round(time)).strftime(form)) for time in times if time < self.end]


def local(time: float) -> datetime:
    return datetime.fromtimestamp(time).astimezone()
