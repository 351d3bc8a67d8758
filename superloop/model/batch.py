"""Defines a batch (many runs submitted from one file), both as it is read and as it is stored."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from superloop.model.settings import Dollars, Settings

MAX_RUNS = 50_000
MAX_BYTES = 50_000_000
TOO_MANY_RUNS = "a batch holds at most 50,000 runs. Split the file"


class Budget(BaseModel, frozen=True):
    """The limits that all of a batch's runs share."""

    max_cost: Dollars | None = None
    max_calls: int | None = Field(default=None, ge=1)


@dataclass(frozen=True)
class Entry:
    goal: str
    settings: Settings
    needs: list[str]
    """The names of the other entries that this one depends on."""
    where: str
    """The file and the entry, to start an error message with."""


@dataclass(frozen=True)
class BatchFile:
    entries: list[Entry]
    budget: Budget


class Batch(Budget, frozen=True):
    id: str
    digest: str
    """A hash of what the batch asks for, by which a duplicate is recognised."""
