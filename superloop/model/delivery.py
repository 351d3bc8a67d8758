"""Defines where an ended run's branch stands with the branch that it is meant for."""

from enum import StrEnum, auto

from superloop.model.stored import StoredValue


class DeliveryState(StrEnum):
    READY = auto()
    CONFLICTS = auto()
    """It cannot be merged as it is, and `update` fixes that."""
    MERGED = auto()
    REVERTED = auto()
    """It was merged, and then reverted or reset away. Only a merge that names the run brings it back."""
    SUPERSEDED = auto()
    BRANCH_GONE = auto()
    UNKNOWN = auto()


class Delivery(StoredValue, frozen=True):
    state: DeliveryState
    detail: str
    tip: str | None = None
    """The commit that the run's branch was at, if it was there."""
    base_tip: str | None = None


class MergeRecord(StoredValue, frozen=True):
    """What the latest `superloop merge` did with a run's branch, when that was at `tip`."""

    into: str
    tip: str
    commit: str | None = None
    """The commit that brought the work in, or None if the run was set aside."""
    failure: str = ""
    clashes: list[str] = []
    """The runs, merged before it, whose checks it broke."""
