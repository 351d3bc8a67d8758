"""Defines the lease: a worker's exclusive, expiring claim on a run, which it needs to change that run."""

import threading
import time
from collections import deque
from typing import Any

from superloop.model.display import Display
from superloop.model.events import Event, Kind
from superloop.model.journal import StepKind
from superloop.model.notices import notice_of
from superloop.model.run import Message, Run
from superloop.model.status import Stop
from superloop.model.text import masked
from superloop.store.codec import decode_journal, encode
from superloop.store.connection import Connection, as_argument
from superloop.store.feed import state_of


def todays_meter() -> str:
    return f"day:{time.strftime('%F')}"


def meter_of_children(run_id: str) -> str:
    return f"run:{run_id}:spent"


class Stale(Exception):
    """Somebody else has claimed the run since."""


class Lease:
    """A claim on one run. Its holder changes `run` and `journal`, then calls `save` or `release`.

    A write that fails can be retried.
    """

    def __init__(
        self, redis: Connection, token: int, seconds: float, run: Run, steps: dict[str, str], stop: str | None
    ) -> None:
        self._redis, self._seconds = redis, seconds
        self._events: deque[Event] = deque(maxlen=500)
        self._writing = threading.Lock()
        self.token, self.run, self.journal = token, run, decode_journal(steps)
        self._set_stop(stop)
        self.is_stale = False
        self.display: Display | None = None
        """The workflow's display is stored with the next write, if this is set."""
        self._last_notice, self._last_state = notice_of(run), state_of(run)
        self._done_before_claim = {name for name, step in self.journal.items() if step.done}
        # A damaged step stays as it was found, until it is done again.
        stand_ins = {
            name: encode(step) for name, step in self.journal.items() if step.kind is StepKind.DAMAGED
        }
        self.stored_steps = steps | stand_ins

    def emit(self, event: Event) -> None:
        """Logs an event with the next write."""
        self._events.append(event)

    def log(self, text: str) -> None:
        self.emit(Event(Kind.ENGINE, text))

    @property
    def has_events(self) -> bool:
        return bool(self._events)

    def renew(self) -> None:
        """Extends the lease. It writes only events, so another thread may call it while the run changes."""
        self._set_stop(self._write("save", self._seconds, records=False))

    def save(self) -> None:
        self._set_stop(self._write("save", self._seconds, records=True))

    def release(self, stop_done: Stop | None = None) -> Message | None:
        """Saves and ends the lease. Returns the message to send, if the run has a job to do now."""
        run = self.run
        after = {
            "lane": run.lane.key,
            "has_job": run.has_job,
            "parks": run.wait and run.wait.rules.woken_by_event,
            "at_rest": run.at_rest,
            "final": run.status.final,
            "wake_at": run.resume_at,
            "keeps_folder": not run.status.final and not run.needs_attention,
            "needs_attention": run.needs_attention,
            "wants_person": run.wants_person,
            "wakes": [] if run.has_job else run.tracked_by,
            "stop_done": stop_done,
        }
        ticket, now = self._write("release", as_argument(after), records=True)
        return Message(run=run, ticket=int(ticket), sent_at=float(now)) if run.has_job else None

    def lock_folder(self) -> str:
        """Tries to lock an in-place run's folder, and returns the id of the run that then has it."""
        folder = f"{self.run.placement.node}:{self.run.target.location.rstrip('/')}/"
        return str(self.script("lock_folder", folder))

    def script(self, name: str, *args: str | float) -> Any:
        """Runs a Lua script that checks the lease's token, and raises `Stale` if the token is out of date."""
        if (reply := self._redis.script(name, self.run.id, self.token, *args)) is None:
            self.is_stale = True
            raise Stale
        return reply

    @property
    def meters(self) -> list[str]:
        """The keys of the totals that the run's spending adds to. The day goes by this node's clock."""
        run = self.run
        batch = run.paying_batch
        return [
            todays_meter(),
            *([f"batch:{batch}"] if batch else []),
            *map(meter_of_children, run.ancestors),
        ]

    def _steps(self, *, all_of_them: bool) -> dict[str, str]:
        """Encodes the steps to write. For speed, those done before the claim wait for the release."""
        settled = {name for name, step in self.journal.items() if step.done and not step.in_doubt}
        self._done_before_claim &= set() if all_of_them else settled
        return {
            name: encode(step) for name, step in self.journal.items() if name not in self._done_before_claim
        }

    def _is_calling(self) -> bool:
        return any(step.in_flight and step.attempts[-1].agent for step in self.journal.values())

    def _spent(self) -> dict[str, float]:
        usage = self.run.spending.usage
        tokens = usage.model_dump(include={"input_tokens", "output_tokens"}, exclude_none=True)
        spent = {"calls": usage.calls + self._is_calling(), "cost": usage.cost_usd or 0}
        return spent | tokens if self.run.parent else spent

    def _set_stop(self, stop: str | None) -> None:
        self.stop = Stop(stop) if stop else None

    def _write(self, script: str, last: str | float, *, records: bool) -> Any:
        with self._writing:
            steps = self._steps(all_of_them=script == "release") if records else {}
            events = [self._events.popleft() for _ in range(len(self._events))]
            notice = notice_of(self.run) if records else self._last_notice
            state = state_of(self.run) if records else self._last_state
            changes = {
                "state": state if state != self._last_state else None,
                "run": encode(self.run) if records else None,
                "display": encode(self.display) if records and self.display else None,
                "steps": {name: step for name, step in steps.items() if step != self.stored_steps.get(name)},
                "events": [(event.kind, masked(event.text)) for event in events],
                "notices": [notice.model_dump_json()] if notice and notice != self._last_notice else [],
                "meters": self.meters,
                "spent": self._spent() if records else {},
                "has_no_call": records and not self._is_calling(),
            }
            try:
                reply = self.script(script, as_argument(changes), last)
            except BaseException:
                self._events.extendleft(reversed(events))
                raise
            self.stored_steps, self._last_notice, self._last_state = self.stored_steps | steps, notice, state
            if records:
                self.display = None
            return reply
