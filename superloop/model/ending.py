"""How a process, and an attempt, can end."""

import signal
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Literal

from superloop.model.stored import StoredValue

OUTSIDE_SIGNALS = {signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP}


@dataclass(frozen=True)
class Exit:
    """What the supervisor saw. `stopped` also stands for a supervisor that left no word."""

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
    """The call finished, and a later step would not have its work."""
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
    CONFLICT = auto()


class Ending(StoredValue, frozen=True):
    cause: Cause
    detail: str = ""
    progress: bool = False
    reset_at: float | None = None


class AttemptAborted(Exception):
    """Ends the attempt in hand from deep inside it."""

    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(detail)
        self.ending = Ending(cause=cause, detail=detail)
