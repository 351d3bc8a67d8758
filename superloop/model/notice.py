"""Something that an operator may want to be told of."""

from enum import StrEnum, auto

from pydantic import BaseModel


class NoticeKind(StrEnum):
    COMPLETED = auto()
    FAILED = auto()
    NEEDS_PERSON = auto()
    AGENT_UNAVAILABLE = auto()
    BATCH_FINISHED = auto()


class Notice(BaseModel, frozen=True):
    kind: NoticeKind
    about: str
    """A run, an agent or a batch."""
    text: str = ""
