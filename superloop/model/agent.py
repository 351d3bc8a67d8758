"""Defines a coding agent, a call to it, and its reply."""

import re
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self, TypeVar

from pydantic import BaseModel

from superloop.model.ending import Cause, Exit
from superloop.model.stored import Stored, StoredValue

N = TypeVar("N", int, float)


Auth = Literal["auto", "subscription", "api-key"]


class Agent(StoredValue, frozen=True):
    name: str
    kind: str
    model: str | None = None
    command: list[str] = []
    """The command that starts the agent, with its wrapper if it has one."""
    arguments: list[str] = []
    """The extra arguments that the operator gives the agent's CLI."""
    auth: Auth = "auto"
    max_parallel: int | None = None
    reserve: float = 0
    defined: bool = False
    """True if a config file defines the agent. Its environment may be secret, so it stays in that file."""

    @property
    def is_ad_hoc(self) -> bool:
        """True if the agent is only a command line, from `--adapter-command`."""
        return self.kind == "command" and not self.defined

    @property
    def key(self) -> str:
        """The key for the agent's pauses, call counts and queues. Ad hoc commands may share a name."""
        if not self.is_ad_hoc:
            return self.name
        return re.sub(r"[^\w-]", "-", self.name) + f"-{zlib.crc32(ascii(self.command).encode()):08x}"

    @property
    def label(self) -> str:
        return f"{self.name}:{self.model}" if self.model else self.name


class Pause(BaseModel, frozen=True):
    """No run calls this agent before `until`. After that, one trial call (the probe) goes first."""

    agent: str
    reason: str
    detail: str
    until: float
    waits: int = 0
    """The number of waits in a row, which sets the backoff."""


def _plus(a: N | None, b: N | None) -> N | None:
    if a is None:
        return b
    return a if b is None else a + b


def _since(total: N | None, before: N | None) -> N | None:
    # A total that went down was started afresh.
    return total if total is None or before is None or total < before else total - before


class Usage(StoredValue, frozen=True):
    """The calls, tokens and dollars that were used. None means unknown, which is not the same as 0."""

    calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None

    def __add__(self, other: Self) -> "Usage":
        totals = {
            "calls": self.calls + other.calls,
            "input_tokens": _plus(self.input_tokens, other.input_tokens),
            "output_tokens": _plus(self.output_tokens, other.output_tokens),
            "cost_usd": _plus(self.cost_usd, other.cost_usd),
        }
        return self.model_copy(update=totals)

    def since(self, before: Self) -> "Usage":
        return Usage(
            input_tokens=_since(self.input_tokens, before.input_tokens),
            output_tokens=_since(self.output_tokens, before.output_tokens),
            cost_usd=_since(self.cost_usd, before.cost_usd),
        )


class Conversation(Stored):
    agent: str
    id: str
    totals: Usage = Usage()


@dataclass(frozen=True)
class Call:
    agent: Agent
    writes: bool
    conversation: str
    resume: bool
    schema: str | None
    schema_file: Path
    writable: tuple[Path, ...] = ()
    """The folders outside the working one that a writing call's tools must be able to write to."""
    tools: bool = True
    budget: float | None = None
    """The dollars that are left for the run."""
    sandbox: bool = True
    """False if this node has turned the CLI's own sandbox off."""


@dataclass(frozen=True)
class Window:
    """One of a subscription's rate-limit periods. `used` runs from 0 to 1."""

    name: str
    used: float
    resets_at: float


@dataclass(frozen=True)
class Output:
    """The output that a call left on disk. Stdout can be huge, so it is read a line at a time."""

    lines: Callable[[], Iterable[str]]
    stdout_tail: str
    stderr_tail: str
    exit: Exit
    now: float
    result_file: str | None = None
    """The text of the file that a command agent may write, or None if there is no such file."""


@dataclass(frozen=True)
class Reply:
    """An adapter's reading of a call. `cause` is None if the agent gave no final word."""

    cause: Cause | None = None
    text: str = ""
    reset_at: float | None = None
    usage: Usage = field(default_factory=Usage)
    totals: Usage = field(default_factory=Usage)
    """The usage figures that the CLI adds up over the whole conversation."""
    denied: list[str] = field(default_factory=list)
    windows: list[Window] = field(default_factory=list)
    conversation: str | None = None
    """The conversation's id, if the CLI picks that itself."""
    forget_conversation: bool = False
    """True if the conversation cannot be resumed, because it is full or it never began."""
