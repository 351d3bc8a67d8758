"""A run: one goal, one workflow, one workspace."""

import posixpath
from pathlib import Path

from pydantic import BaseModel

from superloop.model.agent import Agent, Usage
from superloop.model.checks import CheckReport
from superloop.model.journal import Step
from superloop.model.question import Question
from superloop.model.settings import Settings
from superloop.model.status import MOVES, Evidence, Reason, Status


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
    path: str
    """The submitter's PATH."""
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

    usage: Usage = Usage()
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

    def transcript_of(self, step: Step) -> Path:
        """The folder of a step's latest attempt."""
        name = f"{step.position:03}-{step.name.replace('/', '-')}-{len(step.attempts)}"
        return self.run_dir / "transcripts" / name

    @property
    def queue(self) -> str:
        started, new = node_queues(self.node)
        return new if self.started_at is None else started

    @property
    def at_rest(self) -> bool:
        """Nothing more will happen unless a person acts."""
        return self.status.final or (self.status is Status.BLOCKED and self.resume_at is None)

    @property
    def needs_attention(self) -> bool:
        """Blocked by more than a wait that passes by itself."""
        return self.status is Status.BLOCKED and self.reason not in {Reason.USAGE_LIMIT, Reason.FOLDER_BUSY}


def node_queues(node: str) -> tuple[str, str]:
    """In the order a worker takes from them: runs that have started go before new ones."""
    return f"started.{node}", f"new.{node}"


class Message(BaseModel, frozen=True):
    """Wakes a worker. It claims the run only while `ticket` is still the run's token."""

    run: Run
    ticket: int
    sent_at: float
