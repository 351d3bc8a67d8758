"""What a batch file asks for, and a batch once it is stored."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from superloop.model.settings import Dollars, Settings

MAX_RUNS = 50_000
MAX_BYTES = 50_000_000
TOO_MANY_RUNS = "a batch holds at most 50,000 runs. Split the file"


class Budget(BaseModel, frozen=True):
    """For all of a batch's runs together."""

    max_cost: Dollars | None = None
    max_calls: int | None = Field(default=None, ge=1)


@dataclass(frozen=True)
class Entry:
    goal: str
    settings: Settings
    needs: list[str]
    """Names of other entries."""
    where: str
    """The file and the entry, to start an error message with."""


@dataclass(frozen=True)
class BatchFile:
    entries: list[Entry]
    budget: Budget


class Batch(Budget, frozen=True):
    id: str
    digest: str
    """Of what it asks for, to tell a duplicate."""
