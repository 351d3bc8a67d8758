"""A role: what an agent is asked, what it may do, and the shape of its answer."""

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
    name: str
    template: Path
    answer: type[A]
    """`str` for free text, or an `Answer`."""
    writes: bool = False
    reviews: bool = False
    """Played by `--reviewer`, not by `--agent`."""
