"""Defines the ways in which a process, and an attempt at a step, can end."""

import signal
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Literal

from superloop.model.stored import StoredValue

OUTSIDE_SIGNALS = {signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP}


@dataclass(frozen=True)
class Exit:
    """How a process ended, as its supervisor saw it. A supervisor that wrote nothing counts as `stopped`."""

    how: Literal["exited", "missing", "timeout", "flooded", "stopped"]
    code: int = -1

    @property
    def killed(self) -> bool:
        return self.how == "stopped" or (self.how == "exited" and -self.code in OUTSIDE_SIGNALS)


class Cause(StrEnum):
    FINISHED = auto()
    ERROR = auto()
    INVALID_ANSWER = auto()
    REFUSED = auto()
    """The call finished, but a later step rejected its work."""
    PROGRESS = auto()
    """The work does not pass yet, but more checks or tests do than ever before, and none has broken."""
    ASKED = auto()
    GUARDED = auto()
    GAVE_UP = auto()
    TIME_LIMIT = auto()
    STALL = auto()
    KILLED = auto()
    STOPPED = auto()
    USAGE_LIMIT = auto()
    UNAVAILABLE = auto()
    CONVERSATION_LOST = auto()
    SETUP_FAILED = auto()
    DOUBTFUL_START = auto()
    """A check failed at the start for what looks like a fault of the checkout, not of the code."""
    NO_SUCH_TEST = auto()
    CONFLICT = auto()


class Ending(StoredValue, frozen=True):
    cause: Cause
    detail: str = ""
    progress: bool = False
    reset_at: float | None = None


class AttemptAborted(Exception):
    """Ends the current attempt from deep inside it."""

    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(detail)
        self.ending = Ending(cause=cause, detail=detail)
