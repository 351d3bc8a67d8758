"""Defines the exit codes of the commands that follow or wait for runs."""

from superloop.api.views import RunRow
from superloop.model.status import Status

TIMED_OUT = 124
INTERRUPTED = 130
BY_STATUS: dict[str, int] = {Status.COMPLETED: 0, Status.BLOCKED: 3}


def of(*rows: RunRow) -> int:
    return worst({BY_STATUS.get(row.info.status, 1) for row in rows})


def worst(codes: set[int]) -> int:
    """A failure outweighs a block, and a block outweighs a success."""
    return 1 if 1 in codes else max(codes, default=0)
