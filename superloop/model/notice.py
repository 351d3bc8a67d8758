"""Defines a notice: a notification that an operator may want, such as that a run has failed."""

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
    """The run, agent or batch that the notice is about."""
    text: str = ""
