"""Stores operations. Whoever does one holds its lease, and the watchdog resends any that nobody holds."""

import json

from superloop.model.errors import NotFound
from superloop.model.operation import Operation
from superloop.store.connection import PREFIX, Connection
from superloop.store.feed import Feed
from superloop.store.lock import Lock

OPEN = f"{PREFIX}operations"
"""This sorted set has the unfinished operations, each scored with the time at which it is sent again."""
KEPT_SECONDS = 7 * 86400


def _key(operation_id: str, part: str = "") -> str:
    return f"{PREFIX}operation:{operation_id}{part}"


def _latest_key(subject: str) -> str:
    return f"{PREFIX}operation-on:{subject}"


class Operations:
    def __init__(self, redis: Connection, lease_seconds: float) -> None:
        self._redis, self._seconds = redis, lease_seconds

    def create(self, operation: Operation) -> None:
        subjects = filter(None, [*operation.runs, operation.batch])
        self._redis.commands(
            [
                ("SET", _key(operation.id), operation.model_dump_json()),
                ("ZADD", OPEN, operation.created_at + self._seconds, operation.id),
                *(("SET", _latest_key(each), operation.id, "EX", KEPT_SECONDS) for each in subjects),
            ]
        )
        self._announce(operation)

    def save(self, operation: Operation, lease: Lock) -> None:
        """Raises `Stale` if another process has claimed the operation since."""
        store = "SET", _key(operation.id), operation.model_dump_json()
        if operation.has_ended:
            lease.write((*store, "EX", KEPT_SECONDS), ("ZREM", OPEN, operation.id))
        else:
            lease.write(store)
        self._announce(operation)

    def get(self, operation_id: str) -> Operation:
        if not (text := operation_id.isalnum() and self._redis.command("GET", _key(operation_id))):
            raise NotFound(f"There is no operation {operation_id!r}. They are kept for a week.")
        return Operation.model_validate_json(text)

    def latest_on(self, subjects: list[str]) -> dict[str, Operation]:
        """Returns the latest operation on each of these runs or batches that has one."""
        ids = self._redis.commands([("GET", _latest_key(each)) for each in subjects])
        pairs = [(subject, own) for subject, own in zip(subjects, ids, strict=True) if own]
        texts = self._redis.commands([("GET", _key(own)) for _, own in pairs])
        return {
            subject: Operation.model_validate_json(text)
            for (subject, _), text in zip(pairs, texts, strict=True)
            if text
        }

    def claim(self, operation_id: str) -> Lock | None:
        return Lock.claim(self._redis, _key(operation_id, ":lease"), self._seconds)

    def take_overdue(self) -> list[str]:
        """Returns the operations that are to be sent again, and puts their next time off."""
        now, found = self._redis.now(), []
        for each in self._redis.command("ZRANGEBYSCORE", OPEN, "-inf", now):
            if not self._redis.command("EXISTS", _key(each, ":lease")):
                self._redis.command("ZADD", OPEN, "XX", now + self._seconds, each)
                found.append(each)
        return found

    def _announce(self, operation: Operation) -> None:
        Feed(self._redis).announce(
            "operation", json.dumps(operation.model_dump(include={"id", "kind", "status"}))
        )
