"""Defines the progress record that an agent keeps of its own work, and the entries that change it.

The record is only the agent's word, so it never counts as evidence that the work is done.
"""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from superloop.model.status import Status
from superloop.model.stored import Stored
from superloop.model.text import one_line

MOST_STAGES = 100
MOST_KEPT = 500
LADDER = (
    "Error 1 of 3 on this step. Change strategy: find the cause before you try again.",
    "Error 2 of 3 on this step. Take another approach altogether. One more blocks the run.",
    "Error 3 of 3 on this step. The run is BLOCKED. Stop, and say what a person must decide.",
)

Line = Annotated[str, AfterValidator(lambda text: one_line(text, 500))]
Time = Annotated[float, Field(ge=0, le=2**33)]


class Stage(Stored):
    title: Line = ""
    status: Status = Status.PENDING
    note: Line = ""


class Begin(BaseModel):
    kind: Literal["init"] = "init"
    time: Time
    condition: Line = ""
    stages: list[Line] = Field(default=[], max_length=MOST_STAGES)


class StageChange(BaseModel):
    number: int = Field(ge=1, le=MOST_STAGES)
    status: Status
    note: Line = ""


class Update(BaseModel):
    kind: Literal["update"] = "update"
    time: Time
    action: Line | None = None
    done: list[Line] = []
    next: Line | None = None
    stages: list[StageChange] = []


class Checkpoint(Stored):
    kind: Literal["checkpoint"] = "checkpoint"
    time: Time
    summary: Line
    verification: Line = ""
    id: Line = ""


class Error(Stored):
    kind: Literal["error"] = "error"
    time: Time
    error: Line
    step: Line = ""
    strategy: Line = ""


class Ask(BaseModel):
    kind: Literal["ask"] = "ask"
    time: Time
    question: str
    choices: list[Line] = []


Entry = Begin | Update | Checkpoint | Error | Ask


class AgentRecord(Stored):
    condition: str = ""
    stages: list[Stage] = []
    action: str = ""
    """The action under way. The agent writes it before acting, so it may be half done."""
    done: list[str] = []
    next: str = ""
    checkpoints: list[Checkpoint] = []
    errors: list[Error] = []
    errors_in_a_row: int = 0
    updated_at: float | None = None

    def add(self, entry: Entry) -> str:
        """Applies an entry to the record, and returns what to tell the agent."""
        self.updated_at = entry.time
        match entry:
            case Begin():
                self.condition = self.condition or entry.condition
                self.stages = self.stages or [Stage(title=title) for title in entry.stages]
            case Update():
                self._update(entry)
            case Checkpoint():
                number = int(self.checkpoints[-1].id.removeprefix("ck-")) + 1 if self.checkpoints else 1
                numbered = entry.model_copy(update={"id": f"ck-{number:04}"})
                self.checkpoints = [*self.checkpoints, numbered][-MOST_KEPT:]
                return numbered.id
            case Error():
                same_step = self.errors and self.errors[-1].step.casefold() == entry.step.casefold()
                if not self.is_stuck:
                    self.errors_in_a_row = self.errors_in_a_row + 1 if same_step else 1
                self.errors = [*self.errors, entry][-MOST_KEPT:]
                return LADDER[self.errors_in_a_row - 1]
            case Ask():
                return "Asked. End your turn now. You will be called again with the answer."
        return "Recorded."

    @property
    def is_stuck(self) -> bool:
        return self.errors_in_a_row >= len(LADDER)

    @property
    def completed(self) -> list[str]:
        return [*self._stages(Status.COMPLETED), *self.done]

    @property
    def current(self) -> list[str]:
        unfinished = self._stages(*{*Status} - {Status.COMPLETED, Status.PENDING})
        return [*unfinished, *filter(None, [self.action])]

    @property
    def to_come(self) -> list[str]:
        return [*filter(None, [self.next]), *self._stages(Status.PENDING)]

    def _stages(self, *states: Status) -> list[str]:
        return [
            ": ".join(filter(None, [f"Stage {number}", stage.title]))
            + (f" ({stage.note})" if stage.note else "")
            for number, stage in enumerate(self.stages, 1)
            if stage.status in states
        ]

    def _update(self, update: Update) -> None:
        finished = bool(update.done)
        for change in update.stages:
            self.stages += [Stage() for _ in range(change.number - len(self.stages))]
            stage = self.stages[change.number - 1]
            if change.status is Status.COMPLETED and stage.status is not Status.COMPLETED:
                finished, self.errors_in_a_row = True, 0
            stage.status, stage.note = change.status, change.note or stage.note
        self.done = [*dict.fromkeys([*self.done, *update.done])][-MOST_KEPT:]
        if update.action is not None:
            self.action = update.action
        elif finished:
            self.action = ""
        if update.next is not None:
            self.next = update.next
