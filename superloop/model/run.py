"""A run: one goal, one workflow, one workspace."""

import posixpath
from datetime import tzinfo
from pathlib import Path

from pydantic import BaseModel

from superloop.model.agent import Agent, Usage
from superloop.model.checks import CheckReport
from superloop.model.durations import falls_at
from superloop.model.journal import Step
from superloop.model.lanes import MOVABLE, PINNED, Lane, node_queues, rank_of_new
from superloop.model.notice import Notice, Occasion
from superloop.model.question import Question
from superloop.model.record import Record
from superloop.model.settings import Settings
from superloop.model.status import MOVES, Evidence, Reason, Status
from superloop.model.text import one_line

PASSING = {Reason.USAGE_LIMIT, Reason.FOLDER_BUSY, Reason.AGENT_BUSY, Reason.HAND_KEPT}


class Target(BaseModel, frozen=True):
    location: str
    """A repository's root, a git URL, or the folder of an in-place run."""
    is_url: bool = False
    folder: str = ""
    """Where to work, inside the repository."""
    branch: str | None = None
    """The base branch, which `merge` goes into."""

    def from_root(self, file: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, file))

    def from_folder(self, file: str) -> str:
        return posixpath.relpath(f"/{file}", f"/{self.folder}")

    def __str__(self) -> str:
        return f"{self.location}/{self.folder}" if self.folder else self.location


class Backup(BaseModel, frozen=True):
    """The newest of a run's work that its target holds."""

    after: str
    """The run's commit at the time."""
    commit: str
    """The same, or a child of it with a working agent's files."""
    ref: str | None = None


class Job(BaseModel, frozen=True):
    """The step that a run's next Celery job is for."""

    step: str
    role: str
    time_limit: float


class Run(BaseModel):
    id: str
    goal: str
    settings: Settings
    target: Target
    agents: dict[str, Agent]
    """By role."""
    fallback: Agent | None = None
    max_calls: int
    node: str
    adrift: bool = False
    """Its node has gone silent."""
    backup: Backup | None = None
    """Only a run that may move between nodes has one."""
    batch: str | None = None
    needs: list[str] = []
    path: str
    """The submitter's PATH or, once it has moved, its node's."""
    run_dir: Path
    workspace: Path
    import_paths: list[str] = []
    """Folders of the repository that the submitter's Python imports from."""

    status: Status = Status.PENDING
    reason: Reason | None = None
    detail: str | None = None
    resume_at: float | None = None
    job: Job
    strikes: int = 0
    """Of the step that was last struck, for the views."""
    created_at: float
    started_at: float | None = None
    ended_at: float | None = None

    deadline_at: float | None = None

    origin: str | None = None
    """The target's commit at submission. `base` is that, with the work of `needs` merged in."""
    base: str | None
    commit: str | None
    retry_of: str | None = None
    first_base: str | None = None
    """Where guarded files are compared with, if not `base`: the first in-place run's base."""
    changed: bool = False
    branch: str | None = None
    """Set once `commit` is published."""
    blocked_tree: str | None = None
    """What an in-place run's folder held when it blocked."""

    record: Record = Record()
    kept_at: Path | None = None
    """Where an agent keeps it by hand, if it began that way."""
    notes_heard: int = 0
    usage: Usage = Usage()
    unpriced: list[str] = []
    """The agents that were called, and whose cost is not in `usage`."""
    credentials: dict[str, str] = {}
    """What each agent's latest call was billed to."""
    gate: CheckReport | None = None
    """The latest checks of the work."""
    verdict: CheckReport | None = None
    """The latest `superloop result`."""
    evidence: Evidence | None = None
    answer: str | None = None
    question: Question | None = None

    def move(
        self,
        status: Status,
        reason: Reason | None = None,
        detail: str | None = None,
        resume_at: float | None = None,
    ) -> None:
        if status is not self.status and status not in MOVES[self.status]:
            raise ValueError(f"run {self.id} cannot go from {self.status} to {status}")
        self.status, self.reason, self.detail, self.resume_at = status, reason, detail, resume_at
        self.question = None

    def count_deadline(self, given: float, started: float | None, zone: tzinfo | None = None) -> None:
        """Once: a clock time is that of `zone`, or of the machine where it was given."""
        if self.settings.deadline and self.deadline_at is None:
            self.deadline_at = falls_at(self.settings.deadline, given, started, zone)

    def cut_off(self, now: float) -> str | None:
        """Why no agent may work on, if its money or its time has run out."""
        cost, cap = self.usage.cost_usd, self.settings.max_cost
        if cost and cap and cost >= cap - 1e-9:
            return f"It has spent ${cost:.2f} of its ${cap:.2f} (--max-cost)."
        if self.deadline_at and now >= self.deadline_at:
            return f"Its deadline, {self.settings.deadline}, has passed (--deadline)."
        return None

    def transcript_of(self, step: Step) -> Path:
        """The folder of a step's latest attempt."""
        name = f"{step.position:03}-{step.name.replace('/', '-')}-{len(step.attempts)}"
        return self.run_dir / "transcripts" / name

    @property
    def cast(self) -> list[Agent]:
        """Every agent that it may call, once."""
        return [*{agent.label: agent for agent in [*self.agents.values(), self.fallback] if agent}.values()]

    @property
    def can_move(self) -> bool:
        """Its target holds all its committed work, so another node could take it over."""
        return self.backup is not None and self.backup.after == self.commit

    @property
    def is_unpublished(self) -> bool:
        """It has work that is neither on a branch nor in the user's folder."""
        return self.changed and not self.branch and not self.settings.in_place

    @property
    def is_free(self) -> bool:
        """It is for the first node that takes it."""
        return self.adrift or (self.backup is not None and self.started_at is None)

    @property
    def lane(self) -> Lane:
        started, new = node_queues(self.node)
        if self.is_free:
            started = new = shared_queue(self.cast)
        if self.started_at is None:
            return Lane(new, rank_of_new(self.settings.priority))
        return Lane(started, MOVABLE if self.can_move else PINNED)

    @property
    def has_job(self) -> bool:
        return self.status.active and self.reason is not Reason.NEEDS

    @property
    def at_rest(self) -> bool:
        """Nothing more will happen unless a person acts."""
        return self.status.final or (self.status is Status.BLOCKED and self.resume_at is None)

    @property
    def needs_attention(self) -> bool:
        """Blocked by more than a wait that passes by itself."""
        return self.status is Status.BLOCKED and self.reason not in PASSING

    @property
    def notice(self) -> Notice | None:
        """What to tell the operator, when it comes to stand as it does."""
        kind = {Status.COMPLETED: Occasion.COMPLETED, Status.FAILED: Occasion.FAILED}.get(self.status)
        if (
            self.at_rest
            and self.needs_attention
            and self.reason not in {Reason.PAUSED, Reason.DEPENDENCY_FAILED}
        ):
            kind = Occasion.NEEDS_PERSON
        state = f"{self.status} ({self.evidence or self.reason})"
        lines = [one_line(self.goal), state, self.detail, self.branch and f"Branch: {self.branch}"]
        return Notice(kind=kind, about=self.id, text="\n".join(filter(None, lines))) if kind else None


def shared_queue(agents: list[Agent]) -> str:
    """The queue of every node that has all these agents."""
    return "any." + "+".join(sorted({agent.key for agent in agents}))


class Message(BaseModel, frozen=True):
    """Wakes a worker. It claims the run only while `ticket` is still the run's token."""

    run: Run
    ticket: int
    sent_at: float
