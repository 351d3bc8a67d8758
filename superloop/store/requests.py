"""Remembers what became of requests that have an idempotency key, so that a repeat does nothing new."""

import hashlib

from pydantic import BaseModel

from superloop.store.connection import PREFIX, Connection
from superloop.store.lock import Lock

KEPT_SECONDS = 86400
TURN_SECONDS = 60
"""If a request's server dies, a repeat may carry it out after this long."""


class Request(BaseModel, frozen=True):
    digest: str
    """A hash of what was asked."""
    run_id: str
    """The id for a run that it makes. It is chosen first, so that even after a crash there is only one."""
    reply: str | None = None


class Requests:
    def __init__(self, redis: Connection, key: str) -> None:
        self._redis = redis
        self._key = f"{PREFIX}request:{hashlib.sha256(key.encode(errors='replace')).hexdigest()}"

    def take_turn(self, seconds: int = TURN_SECONDS) -> Lock | None:
        return Lock.claim(self._redis, f"{self._key}:turn", seconds)

    def first(self, request: Request, turn: Lock) -> Request:
        """Stores the request unless the key has one, and returns the one that it has."""
        store = "SET", self._key, request.model_dump_json(), "NX", "EX", KEPT_SECONDS
        return Request.model_validate_json(turn.write(store, ("GET", self._key))[1])

    def finish(self, request: Request, turn: Lock) -> None:
        turn.write(("SET", self._key, request.model_dump_json(), "EX", KEPT_SECONDS))

    def forget(self, turn: Lock) -> None:
        turn.write(("DEL", self._key))
