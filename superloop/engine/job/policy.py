"""The retry policy: pure functions that decide what an ended attempt counts as, and what happens next."""

from dataclasses import dataclass
from typing import Literal

from superloop.model.ending import Cause, Ending
from superloop.model.journal import Tally
from superloop.model.settings import Settings
from superloop.model.status import STRIKES, Reason, Status

INTERRUPTIONS = 5
FIRST_BACKOFF, LONGEST_BACKOFF = 30, 1800


@dataclass(frozen=True)
class Decision:
    counts_as: Literal["success", "progress", "strike", "interruption", "wait", "nothing"]
    tally: Tally
    status: Status = Status.IN_PROGRESS
    reason: Reason | None = None
    resume_at: float | None = None
    fresh_conversation: bool = False
    pause: tuple[Reason, float] | None = None
    """Why the agent is paused, and until when. The run then waits or uses its fallback, like any other."""


def decide(ending: Ending, tally: Tally, settings: Settings, now: float) -> Decision:
    match ending.cause:
        case Cause.FINISHED:
            # The strikes stay: the gate may yet refuse this work, and the two count as one step.
            return Decision("success", _with(tally, interruptions=0, waits=0))
        case Cause.PROGRESS:
            return Decision("progress", _with(tally, strikes=0, interruptions=0, waits=0))
        case Cause.ASKED:
            return Decision(
                "nothing", _with(tally, interruptions=0, waits=0), Status.BLOCKED, Reason.QUESTION
            )
        case Cause.NO_SUCH_TEST:
            return Decision("nothing", tally, Status.BLOCKED, Reason.NO_SUCH_TEST)
        case Cause.ERROR | Cause.INVALID_ANSWER | Cause.REFUSED:
            return _strike(tally, settings, now)
        case Cause.GAVE_UP:
            return _strike(_with(tally, strikes=STRIKES - 1), settings, now)
        case Cause.GUARDED if tally.guarded:
            return Decision("strike", tally, Status.BLOCKED, Reason.GUARDED_FILES)
        case Cause.GUARDED:
            # Its one retry is given even to a step on its last strike.
            return _strike(_with(tally, guarded=1, strikes=min(tally.strikes, STRIKES - 2)), settings, now)
        case Cause.TIME_LIMIT | Cause.STALL if not ending.progress:
            return _strike(tally, settings, now)
        case Cause.TIME_LIMIT | Cause.STALL | Cause.KILLED:
            return _interruption(ending, tally, now)
        case Cause.USAGE_LIMIT:
            backoff = min(FIRST_BACKOFF * 2 ** min(tally.waits, 10), LONGEST_BACKOFF)
            # A reset time that has already passed would make us spin.
            known = ending.reset_at if ending.reset_at and ending.reset_at > now else None
            return _wait(tally, Reason.USAGE_LIMIT, known or now + backoff)
        case Cause.UNAVAILABLE:
            return _wait(tally, Reason.AGENT_UNAVAILABLE, now + settings.probe_every)
        case Cause.CONVERSATION_LOST:
            return Decision("nothing", tally, fresh_conversation=True)
        case Cause.STOPPED:
            return Decision("nothing", tally)
        case Cause.SETUP_FAILED | Cause.DOUBTFUL_START:
            return Decision("nothing", tally, Status.BLOCKED, Reason.SETUP_FAILED)
        case Cause.CONFLICT:
            return Decision("nothing", tally, Status.BLOCKED, Reason.DEPENDENCY_CONFLICT)


def _strike(tally: Tally, settings: Settings, now: float) -> Decision:
    tally = _with(tally, strikes=tally.strikes + 1, interruptions=0, waits=0)
    if tally.strikes < STRIKES:
        return Decision("strike", tally, fresh_conversation=tally.strikes == STRIKES - 1)
    delays = settings.revive_after[tally.revivals :]
    resume_at = now + delays[0] if delays else None
    return Decision("strike", tally, Status.BLOCKED, Reason.THREE_STRIKES, resume_at, fresh_conversation=True)


def _interruption(ending: Ending, tally: Tally, now: float) -> Decision:
    tally = _with(tally, interruptions=0 if ending.progress else tally.interruptions + 1, waits=0)
    if tally.interruptions >= INTERRUPTIONS:
        return Decision("interruption", tally, Status.BLOCKED, Reason.CRASH_LOOP)
    return Decision("interruption", tally, Status.INTERRUPTED, Reason.INTERRUPTED, now)


def _wait(tally: Tally, reason: Reason, until: float) -> Decision:
    return Decision("wait", _with(tally, waits=tally.waits + 1), pause=(reason, until))


def revived(tally: Tally, after: str | None) -> Tally:
    """Resets the count with which a step blocked its run, now that the run is resumed."""
    if tally.guarded and after == Reason.GUARDED_FILES:
        return Tally(revivals=tally.revivals)
    if tally.strikes >= STRIKES:
        return Tally(revivals=tally.revivals + 1)
    return _with(tally, interruptions=0) if tally.interruptions >= INTERRUPTIONS else tally


def _with(tally: Tally, **counts: int) -> Tally:
    return tally.model_copy(update=counts)
