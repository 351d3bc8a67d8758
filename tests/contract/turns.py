"""What the scripted model can do with one request."""

from dataclasses import dataclass
from typing import Literal

INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 1200, 200, 50
"""What every reply claims to have used. The cached tokens are among the input."""


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Answer:
    """A structured answer, given in the way that the CLI asks for one."""

    value: dict


@dataclass(frozen=True)
class Shell:
    command: str


@dataclass(frozen=True)
class Write:
    """A new file, made with the CLI's own editing tool."""

    path: str
    text: str


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: dict | str


@dataclass(frozen=True)
class Refuse:
    why: Literal["bad_key", "usage_limit"]
    seconds: int = 1
    """Until the limit ends."""
