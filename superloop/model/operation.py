"""Defines an operation: a merge or a new check that a server has asked for, and that outlives that server."""

from typing import Literal

from pydantic import JsonValue

from superloop.model.stored import Stored

MOST_TRIES = 3


class Operation(Stored):
    id: str
    kind: Literal["merge", "result"]
    runs: list[str]
    batch: str | None = None
    options: dict[str, JsonValue] = {}
    node: str | None = None
    """The node that has the target, or None if any can reach it."""
    status: Literal["queued", "running", "done", "failed"] = "queued"
    tries: int = 0
    created_at: float
    log: list[str] = []
    result: JsonValue = None
    error: dict[str, str] | None = None

    @property
    def has_ended(self) -> bool:
        return self.status in ("done", "failed")
