"""Defines a round: a run that revises an ended run's work, or brings it up to date with its base branch."""

from enum import StrEnum, auto

from superloop.model.status import Evidence
from superloop.model.stored import StoredValue


class RoundKind(StrEnum):
    REVISION = auto()
    UPDATE = auto()


class Round(StoredValue, frozen=True):
    kind: RoundKind
    checks: list[str] = []
    """The checks that the forerunner passed, beyond the user's."""
    suites: list[str] = []
    """The project's own tests, of which those that pass without the work must pass with it."""
    account: str = ""
    """The forerunner's final answer."""
    feedback: str = ""
    """What a revision is to do. The fields below are an update's."""

    evidence: Evidence | None = None
    """The forerunner's evidence. A merge that needs no agent keeps it, and none gains a stronger one."""
    old_base: str = ""
    old_tip: str = ""
    reapplies: bool = False
    """True if the base has reverted the work, so that git would take it for merged."""
    their_checks: list[str] = []
    """The checks of the merged runs that the work clashes with."""
    parents: list[str] = []
    """The parents of the merge commit, once the merge has been made."""
    conflicts: list[str] = []
    unmarked: list[str] = []
    """The conflicts that git could not mark in the file, by their paths from the working folder."""
    git_said: str = ""
