"""A run's journal: its steps by name, each with its attempts and its result."""

from pydantic import BaseModel, JsonValue

from superloop.model.agent import Agent, Conversation, Usage
from superloop.model.ending import Ending


class Tally(BaseModel, frozen=True):
    """A step's bad endings in a row, counted apart."""

    strikes: int = 0
    interruptions: int = 0
    waits: int = 0
    revivals: int = 0
    guarded: int = 0
    """The strikes that were for changing guarded files."""


class Attempt(BaseModel):
    number: int
    started_at: float
    commit: str | None
    """The run's commit when it began."""
    tree: str | None = None
    """The workspace's content when an agent began; None if none did."""
    agent: Agent | None = None
    writes: bool = False
    ended_at: float | None = None
    ending: Ending | None = None
    counted_as: str | None = None
    usage: Usage = Usage()
    said: str = ""
    last_action: str = ""
    relayed: int = 0
    """How far its agent's entries have been read, in bytes."""
    strayed: list[str] = []
    """What it changed outside its role's scope."""


class Step(BaseModel):
    name: str
    role: str
    position: int
    done: bool = False
    result: JsonValue = None
    commit: str | None = None
    """The run's commit when it finished."""
    attempts: list[Attempt] = []
    tally: Tally = Tally()
    conversation: Conversation | None = None

    @property
    def in_flight(self) -> bool:
        return bool(self.attempts) and self.attempts[-1].ending is None

    def reopen(self) -> None:
        self.done, self.result = False, None


Journal = dict[str, Step]
