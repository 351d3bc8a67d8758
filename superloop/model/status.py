"""Defines a run's states, the moves between them, and the codes that explain them."""

from enum import StrEnum, auto

STRIKES = 3
"""A step that fails this many times in a row blocks its run."""


class Status(StrEnum):
    PENDING = "PENDING"
    IN_PROGRESS = "IN_PROGRESS"
    INTERRUPTED = "INTERRUPTED"
    RESUMING = "RESUMING"
    BLOCKED = "BLOCKED"
    COMPLETED = "COMPLETED"
    FAILED = "FAILED"
    CANCELLED = "CANCELLED"

    @property
    def final(self) -> bool:
        return not MOVES[self]

    @property
    def active(self) -> bool:
        """True if a Celery job is working on the run, or is queued for it."""
        return self in {Status.PENDING, Status.IN_PROGRESS, Status.RESUMING}


MOVES: dict[Status, set[Status]] = {
    Status.PENDING: {Status.IN_PROGRESS, Status.INTERRUPTED},
    Status.IN_PROGRESS: {
        Status.PENDING,
        Status.INTERRUPTED,
        Status.BLOCKED,
        Status.COMPLETED,
        Status.FAILED,
        Status.CANCELLED,
    },
    Status.INTERRUPTED: {Status.RESUMING, Status.IN_PROGRESS},
    Status.RESUMING: {Status.IN_PROGRESS, Status.INTERRUPTED},
    Status.BLOCKED: {Status.PENDING, Status.RESUMING, Status.IN_PROGRESS},
    Status.COMPLETED: set(),
    Status.FAILED: set(),
    Status.CANCELLED: set(),
}


class Reason(StrEnum):
    """The engine's codes for why a run waits or has ended. A workflow declares its own failure codes."""

    INTERRUPTED = auto()
    THREE_STRIKES = auto()
    CRASH_LOOP = auto()
    USAGE_LIMIT = auto()
    AGENT_UNAVAILABLE = auto()
    BUDGET_SPENT = auto()
    AGENT_BUSY = auto()
    DAILY_CAP = auto()
    HAND_KEPT = auto()
    """It is a manual run: its own agent still has it, or ended it without completing."""
    NEEDS = auto()
    CHILDREN = auto()
    CHILD_BLOCKED = auto()
    DEPENDENCY_FAILED = auto()
    DEPENDENCY_CONFLICT = auto()
    QUESTION = auto()
    GUARDED_FILES = auto()
    PAUSED = auto()
    CANCELLED = auto()
    SETUP_FAILED = auto()
    NO_SUCH_TEST = auto()
    PUBLISH_FAILED = auto()
    FOLDER_BUSY = auto()
    FOLDER_CHANGED = auto()
    DISK_FULL = auto()
    WORKSPACE_FAILED = auto()
    REPLAY_FAILED = auto()
    INTERNAL_ERROR = auto()
    UNKNOWN_WORKFLOW = auto()
    TOO_NEW = auto()
    DAMAGED = auto()


class Evidence(StrEnum):
    CHECKED = "checked"
    SELF_CHECKED = "self-checked"
    REVIEWED = "reviewed"
    NO_REGRESSION = "no-regression"
    ACCEPTED = "accepted"
    CLAIMED = "claimed"


EVIDENCE = {
    Evidence.CHECKED: "a check of yours failed before the work, and all pass now",
    Evidence.SELF_CHECKED: "an agent's own check failed before and passes now, and a reviewer accepted",
    Evidence.REVIEWED: "a model's verdict only; no check shows by itself that the goal is met",
    Evidence.NO_REGRESSION: "your checks passed before the work too, so they show only that nothing broke",
    Evidence.ACCEPTED: "a person's word",
    Evidence.CLAIMED: "the agent's own word; there was no check",
}
"""What each kind of evidence means, strongest first."""


class Stop(StrEnum):
    """The kind of stop that a person has asked of the worker that holds a run."""

    PAUSE = auto()
    CANCEL = auto()
