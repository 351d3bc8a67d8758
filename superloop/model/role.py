"""A role: what an agent is asked, what it may do, and the shape of its answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

A = TypeVar("A")


def _closed(schema: dict[str, Any]) -> None:
    """OpenAI's strict mode wants every key required, no other allowed, and no defaults."""
    schema |= {"additionalProperties": False, "required": [*schema["properties"]]}
    for field in schema["properties"].values():
        field.pop("default", None)


class Answer(BaseModel):
    """The base of an answer in JSON. Its schema is stricter than it is.

    A stray key is ignored, and a field with a default may be left out.
    """

    model_config = ConfigDict(frozen=True, strict=True, serialize_by_alias=True, json_schema_extra=_closed)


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
    stages: Sequence[str] = ()
    """What the agent's own record starts from."""
    tools: bool = True
    reviews: bool = False
    """Played by `--reviewer`, not by `--agent`."""
    prefers: tuple[str, ...] = ()
    """Where the user names no agent for it, the first of these that is installed."""
    time_limit: float = 3600
    """Where the user gives none."""
