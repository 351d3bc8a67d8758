"""Defines the board of hypotheses, and every way it may change. It is stored as JSON with its topic."""

from enum import StrEnum
from itertools import count
from typing import Literal, Self

from pydantic import BaseModel

from superloop.workflows.diagnose.answers import (
    COSTS,
    Cost,
    Diagnosis,
    DiagnosticReview,
    Entry,
    Level,
    Ranking,
    Repair,
    Technique,
)

FAILED_REPAIRS, BREAKAGES = 2, 3


class Refused(ValueError):
    """The diagnosis method does not allow this change to the board."""


class State(StrEnum):
    PENDING = "pending"
    FIXED = "confirmed and fixed"
    DEFERRED = "confirmed, fix deferred"
    FAILED = "confirmed, fix failed"
    RULED_OUT = "ruled out"
    UNDECIDABLE = "undecidable"
    NOT_NEEDED = "not needed"


OPEN = (State.PENDING, State.UNDECIDABLE, State.NOT_NEEDED)
"""No evidence has settled these, so the orchestrator may still move them."""
UNFIXED = (State.DEFERRED, State.FAILED)
VERDICTS = {"true": State.DEFERRED, "false": State.RULED_OUT, "undecidable": State.UNDECIDABLE}


class Cause(BaseModel, frozen=True):
    """What an approved diagnosis confirmed."""

    digest: str
    probe: str
    fix: str
    costs: list[Cost]
    outside: bool
    bad_data: bool
    round: int


class Hypothesis(BaseModel, frozen=True):
    id: str
    description: str
    criterion: str
    likelihood: Level
    difficulty: Level
    state: State
    why: str
    how: str
    technique: Technique = "trace"
    cause: Cause | None = None

    @property
    def labels(self) -> str:
        return f"likelihood: {self.likelihood} · difficulty: {self.difficulty}"

    @property
    def confirmed(self) -> Cause:
        if self.cause is None:
            raise Refused(f"{self.id} is not confirmed: it is {self.state}.")
        return self.cause


class Repairing(BaseModel, frozen=True):
    hypothesis: str
    commit: str
    """The commit from before the repair began."""


class Cure(BaseModel, frozen=True):
    """An approved repair after which the success criterion was met."""

    hypothesis: str
    digest: str
    regression: str
    """It is empty for a remedy that changed only documents."""


class Board(BaseModel, frozen=True):
    format: Literal[1] = 1
    topic: str
    language: str = ""
    round: int = 0
    """The number of the latest round that was begun."""
    triages: int = 0

    symptom: str = ""
    criterion: str = ""
    checks: list[str] = []
    """The user's check commands."""
    commands: list[str] = []
    """The diagnostician's commands. Together with `checks`, they verify the success criterion."""
    untestable: bool = False
    """True if no command can verify the success criterion, so that reviewed evidence has to do."""
    repeats: int = 1
    suite: list[str] = []
    regressions: list[str] = []

    hypotheses: list[Hypothesis] = []
    """All the hypotheses. The pending ones are in order of rank."""
    insight: str = ""
    found: str = ""
    """The latest round's result."""
    current: str | None = None
    """The id of the hypothesis that the round in progress is about."""
    repairing: Repairing | None = None
    cure: Cure | None = None
    """The repair that solved the problem. It is cleared when the board is closed."""

    failed_repairs: int = 0
    breakages: int = 0
    concern: str = ""
    """This and the two counts above are the signs of a faulty design since the user was last asked."""

    def __getitem__(self, id: str) -> Hypothesis:
        return {each.id: each for each in self.hypotheses}[id]

    def having(self, *states: State) -> list[Hypothesis]:
        return [each for state in states for each in self.hypotheses if each.state is state]

    @property
    def pending(self) -> list[Hypothesis]:
        return self.having(State.PENDING)

    @property
    def in_repair(self) -> Repairing:
        if self.repairing is None:
            raise Refused("No repair is in progress.")
        return self.repairing

    @property
    def design_warnings(self) -> list[str]:
        """Lists the reasons to doubt the architecture, if they are strong enough to ask the user."""
        signs = [self.concern] if self.concern else []
        if self.failed_repairs >= FAILED_REPAIRS:
            signs.append(f"{self.failed_repairs} repairs have failed, each after three tries.")
        if self.breakages >= BREAKAGES:
            signs.append(f"{self.breakages} fixes broke something else.")
        return signs

    def updated(self, **fields: object) -> Self:
        return self.model_copy(update=fields)

    def ranked(self, ranking: Ranking) -> Self:
        """Applies a ranking, which may only add, reword, reorder, or set aside with a reason."""
        states = {each.id: each.state for each in self.hypotheses}
        # To call a settled hypothesis not needed changes nothing. An id that is not on the board is new.
        entries = [
            entry
            for entry in ranking.hypotheses
            if entry.state == "pending" or states.get(entry.id, State.PENDING) in OPEN
        ]
        named = [entry.id for entry in entries if entry.id in states]
        for id in named:
            if states[id] not in OPEN:
                raise Refused(f"{id} is settled ({states[id]}). Only a reviewed test changes that: omit it.")
            if named.count(id) > 1:
                raise Refused(f"{id} is listed twice.")
        if dropped := [each.id for each in self.pending if each.id not in named]:
            raise Refused(
                f"The answer leaves out {', '.join(dropped)}. Rank it, or say why it is not needed."
            )
        new_ids = (f"H{number:02}" for number in count(len(states) + 1))
        listed = [_hypothesis(entry, entry.id if entry.id in states else next(new_ids)) for entry in entries]
        every = [*listed, *(each for each in self.hypotheses if each.id not in named)]
        every.sort(key=lambda each: "" if each.state is State.PENDING else each.id)
        return self.updated(
            hypotheses=every, insight=ranking.insight, concern=ranking.architecture.strip(), current=None
        )

    def begun(self, id: str) -> Self:
        """Begins the next round: a diagnosis, or the repair of a cause that is already confirmed."""
        state = self._require_state(id, *OPEN, *UNFIXED).state
        board = self._with_state(id, State.PENDING) if state in OPEN else self
        return board.updated(round=self.round + 1, current=id, cure=None)

    def diagnosed(self, id: str, diagnosis: Diagnosis, review: DiagnosticReview) -> Self:
        self._require_state(id, State.PENDING)
        if review.decision != "approve":
            raise Refused(f"The diagnosis of {id} was not approved.")
        is_bad_data = diagnosis.bad_data and review.bad_data
        cause = Cause(
            digest=diagnosis.digest,
            probe=diagnosis.probe,
            fix=diagnosis.fix,
            costs=[cost for cost in COSTS if cost in diagnosis.costs or cost in review.costs],
            outside=diagnosis.outside_cause,
            bad_data=is_bad_data and not (diagnosis.outside_cause or self.untestable),
            round=self.round,
        )
        return self._with_state(
            id, VERDICTS[diagnosis.verdict], cause=cause if diagnosis.verdict == "true" else None
        )

    def undiagnosed(self, id: str) -> Self:
        """Marks a hypothesis undecidable, because no diagnosis of it was approved."""
        self._require_state(id, State.PENDING)
        return self._with_state(id, State.UNDECIDABLE)

    def under_repair(self, id: str, commit: str) -> Self:
        self._require_state(id, *UNFIXED, State.FIXED)
        return self.updated(repairing=Repairing(hypothesis=id, commit=commit))

    def fixed(self, repair: Repair, *, solves: bool) -> Self:
        regressions = [*dict.fromkeys(filter(None, [*self.regressions, repair.regression]))]
        cure = Cure(hypothesis=self.in_repair.hypothesis, digest=repair.digest, regression=repair.regression)
        board = self._with_state(cure.hypothesis, State.FIXED)
        return board.updated(
            repairing=None, regressions=regressions, cure=(self.cure or cure) if solves else None
        )

    def fix_failed(self) -> Self:
        board = self._with_state(self.in_repair.hypothesis, State.FAILED)
        return board.updated(repairing=None, failed_repairs=self.failed_repairs + 1)

    def without_design_warnings(self) -> Self:
        return self.updated(failed_repairs=0, breakages=0, concern="")

    def closed(self, why: str) -> Self:
        board = self.updated(current=None, cure=None)
        for each in self.pending:
            board = board._with_state(each.id, State.NOT_NEEDED, why=why)
        return board

    def _require_state(self, id: str, *states: State) -> Hypothesis:
        if self[id].state not in states:
            raise Refused(f"{id} is {self[id].state}.")
        return self[id]

    def _with_state(self, id: str, state: State, **fields: object) -> Self:
        moved = self[id].model_copy(update={"state": state, **fields})
        return self.updated(hypotheses=[moved if each.id == id else each for each in self.hypotheses])


def _hypothesis(entry: Entry, id: str) -> Hypothesis:
    return Hypothesis.model_validate(entry.model_dump() | {"id": id})
