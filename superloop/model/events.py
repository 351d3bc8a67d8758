"""Defines the events of a run, as `superloop logs` shows them."""

from dataclasses import dataclass
from enum import StrEnum, auto


class Kind(StrEnum):
    ENGINE = auto()
    SAID = auto()
    TOOL = auto()
    RETRY = auto()
    # The last two steer the stall clock and are never stored.
    TOOL_DONE = auto()
    RESULT = auto()


@dataclass(frozen=True, slots=True)
class Event:
    kind: Kind
    text: str = ""
    is_piece: bool = False
    """True if the CLI streams its answer, so that the text may end in the middle of a word."""


@dataclass(frozen=True, slots=True)
class Logged:
    cursor: str
    time: float
    event: Event
