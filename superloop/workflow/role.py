"""A role: what an agent is asked, what it may do, and the shape of its answer."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from pydantic import BaseModel, ConfigDict, JsonValue, TypeAdapter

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
    approves: Callable[[A], bool] | None = None
    """Tells whether an answer approves the work. Only a read-only role's approval is evidence."""
    prefers: tuple[str, ...] = ()
    """Where the user names no agent for it, the first of these that is installed."""
    time_limit: float = 3600
    """The time limit of a call, where the user gives none."""

    def may_write(self, file: str) -> bool:
        return self.writes and (self.scope is None or self.scope(file))


adapter_of: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
"""Every replay asks for the same adapters, and each is slow to make."""


def parse_result(kind: type[A], stored: JsonValue) -> A:
    """Turns a step's stored result back into its type."""
    return cast(A, adapter_of(kind).validate_json(json.dumps(stored)))
