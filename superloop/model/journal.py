"""Defines a run's journal: its steps by name, each with its attempts and its result."""

from enum import StrEnum, auto

from pydantic import JsonValue

from superloop.model.agent import Agent, Conversation, Usage
from superloop.model.ending import Ending
from superloop.model.question import Question
from superloop.model.stored import Stored, StoredValue


class StepKind(StrEnum):
    PREPARE = auto()
    AGENT = auto()
    BASELINE = auto()
    RUN = auto()
    GATE = auto()
    EDIT = auto()
    ACTION = auto()
    PERSON = auto()
    START = auto()
    WAIT = auto()
    CANCEL = auto()
    ADOPT = auto()
    MERGE = auto()
    RESOLVED = auto()
    DAMAGED = auto()
    """This stands in for a stored step that cannot be read."""


class Tally(StoredValue, frozen=True):
    """The counts of a step's bad endings in a row, one for each kind."""

    strikes: int = 0
    interruptions: int = 0
    waits: int = 0
    revivals: int = 0
    guarded: int = 0
    """The strikes that were for changing guarded files."""


class Attempt(Stored):
    number: int
    started_at: float
    commit: str | None
    """The run's commit when the attempt began."""
    tree: str | None = None
    """The git tree of the workspace when the agent began, or None if no agent did."""
    agent: Agent | None = None
    writes: bool = False
    ended_at: float | None = None
    ending: Ending | None = None
    counted_as: str | None = None
    usage: Usage = Usage()
    said: str = ""
    question: Question | None = None
    """What the agent stopped to ask a person."""
    last_action: str = ""
    relayed: int = 0
    """The number of bytes that have been read from the file of the agent's record entries."""
    strayed: list[str] = []
    """The files that the attempt changed outside its role's scope."""
    notes: int = 0
    """The number of the user's notes that the agent was shown."""


class Step(Stored):
    name: str
    kind: StepKind
    role: str
    """The agent's role or, for any other step, its kind."""
    digest: str | None = None
    """A hash of what the workflow asked for. A step of format 1 has none."""
    position: int
    done: bool = False
    in_doubt: bool = False
    """An earlier result has changed, so this one holds only if the workflow still gets here the same way."""
    result: JsonValue = None
    commit: str | None = None
    """The run's commit when the step finished."""
    attempts: list[Attempt] = []
    tally: Tally = Tally()
    conversation: Conversation | None = None
    best: list[str] = []
    """A token for each check and test that the best attempt so far has mended."""
    failed_after_waits: int | None = None
    """If a user's check failed twice at this baseline, how often the run had needed a person by then."""

    @property
    def in_flight(self) -> bool:
        return bool(self.attempts) and self.attempts[-1].ending is None

    def reopen(self) -> None:
        """Forgets the result, so that the step is done again."""
        self.done, self.in_doubt, self.result, self.commit = False, False, None, None


Journal = dict[str, Step]


def steps_after(journal: Journal, step: Step) -> list[Step]:
    return [later for later in journal.values() if later.position > step.position]


def reopen_from(journal: Journal, step: Step) -> None:
    """Has a step, and all that follow it, done again."""
    for each in [step, *steps_after(journal, step)]:
        each.reopen()


def has_been_written_to(journal: Journal) -> bool:
    """Returns True once an agent that may write has been called."""
    return any(attempt.writes for step in journal.values() for attempt in step.attempts)


def measure_again(journal: Journal) -> None:
    """Has the baselines run again. A later step keeps its result only if it is asked for as it was."""
    for step in journal.values():
        step.best = []
        if step.kind is StepKind.BASELINE:
            step.done = False
        elif step.kind is not StepKind.PREPARE:
            step.in_doubt = step.done
