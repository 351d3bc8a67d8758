"""A role: what an agent is asked, what it may do, and the shape of its answer."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict

A = TypeVar("A")


class Answer(BaseModel):
    """The base of an answer in JSON. The schema forbids extra keys; a stray one is only ignored."""

    model_config = ConfigDict(frozen=True, strict=True, json_schema_extra={"additionalProperties": False})


@dataclass(frozen=True)
class Role(Generic[A]):
    """`dataclasses.replace` suits one to a single call."""

    name: str
    template: Path
    answer: type[A]
    """`str` for free text, or an `Answer`."""
    writes: bool = False
    scope: Callable[[str], bool] | None = None
    """Which files it may write, by their path from the working folder. Other writes are undone."""
    message: str = ""
    """The subject of its commit, if not the goal."""
    tools: bool = True
    reviews: bool = False
    """Played by `--reviewer`, not by `--agent`."""
    prefers: tuple[str, ...] = ()
    """Where the user names no agent for it, the first of these that is installed."""
    time_limit: float = 3600
    """Where the user gives none."""
