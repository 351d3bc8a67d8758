"""Defines `Role`: what an agent is asked, what it may do, and the shape of its answer."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, StringConstraints, TypeAdapter
from pydantic.json_schema import SkipJsonSchema

A = TypeVar("A")


def _make_strict(schema: dict[str, Any]) -> None:
    """Fits a schema to OpenAI's strict mode: every key required, no other allowed, and no defaults."""
    schema |= {"additionalProperties": False, "required": [*schema["properties"]]}
    for field in schema["properties"].values():
        field.pop("default", None)
        field.pop("title", None)  # it only repeats the key


Unasked = Annotated[A, SkipJsonSchema()]
"""Marks a field that is accepted from agents written for an earlier schema, and is no longer asked for."""


def _texts(given: object) -> list[str]:
    items = given if isinstance(given, list) else [given]
    return [each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in items if each]


Notes = Annotated[list[str], BeforeValidator(_texts), Field(default_factory=list)]
"""A list of texts that may be left out. Any shape is read as such a list, and costs no strike."""


Command = Annotated[str, StringConstraints(min_length=1, max_length=8000, pattern=r"^[^\x00]*$")]
"""A shell command that an agent proposes."""


def _commands(given: object) -> list[str]:
    return [each for each in _texts(given) if len(each) <= 8000 and "\0" not in each][:5]


TestCommands = Annotated[list[str], BeforeValidator(_commands), Field(default_factory=list)]
"""The commands that run a project's own tests. What no shell could run is left out."""


class Answer(BaseModel):
    """The base of an answer in JSON. Its schema is stricter than it is.

    A stray key is ignored, and a field with a default may be left out.
    """

    model_config = ConfigDict(
        frozen=True, strict=True, serialize_by_alias=True, json_schema_extra=_make_strict
    )


@dataclass(frozen=True)
class Role(Generic[A]):
    """A part that an agent plays in a workflow. Use `dataclasses.replace` to adapt it for a single call."""

    name: str
    template: Path | str
    """A Jinja template of its prompt: the file, or the text itself."""
    answer: type[A]
    """The type of its answer: `str` for free text, or a subclass of `Answer`."""
    writes: bool = False
    scope: Callable[[str], bool] | None = None
    """Tells whether it may write a file, given the path from the working folder. Other writes are undone."""
    message: str = ""
    """The subject line of its commit. If this is empty, the goal is used."""
    stages: Sequence[str] = ()
    """The stages that the agent's progress record starts with."""
    tools: bool = True
    reviews: bool = False
    """True if `--reviewer` chooses its agent, rather than `--agent`."""
    approves: Callable[[A], bool] | None = None
    """Tells whether an answer approves the work. Only a read-only role's approval is evidence."""
    prefers: tuple[str, ...] = ()
    """The agents to use if the user names none for this role. The first that is installed is chosen."""
    time_limit: float = 3600
    """The time limit of a call, where the user gives none."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z][\w-]{0,39}", self.name):
            raise ValueError(f"{self.name!r} cannot name a role. Use up to 40 letters, digits and dashes")
        if isinstance(self.template, str) and self.template.endswith(".j2"):
            raise ValueError(
                f"a template's file must be a Path, such as Path(__file__).with_name({self.template!r})"
            )
        if not (self.answer is str or issubclass(self.answer, Answer)):
            raise ValueError(f"the answer of the role {self.name} must be str, or a subclass of Answer")

    @property
    def folders(self) -> list[Path]:
        """The folder in which its template's includes are looked for first, if it has one."""
        return [self.template.parent] if isinstance(self.template, Path) else []

    def may_write(self, file: str) -> bool:
        return self.writes and (self.scope is None or self.scope(file))


adapter_of: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
"""Returns a type's cached adapter. Every replay asks for the same ones, and each is slow to make."""


def parse_result(kind: type[A], stored: JsonValue) -> A:
    """Turns a step's stored result back into its type."""
    return cast(A, adapter_of(kind).validate_json(json.dumps(stored)))
