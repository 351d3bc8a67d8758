"""What the watchdog looks at: overdue runs, lost messages, and which services are alive."""

import os
from contextlib import suppress
from typing import NamedTuple

from pydantic import ValidationError

from superloop.model.lanes import MOVABLE, Lane
from superloop.model.run import Message, Run
from superloop.store.connection import Connection

MOST_IN_A_TICK = 500


class Overdue(NamedTuple):
    run_id: str
    ticket: int


class Alive(NamedTuple):
    service: str
    node: str
    pid: int


def _overdue(found: list[tuple[str, str]]) -> list[Overdue]:
    return [Overdue(run_id, int(token)) for run_id, token in found]


def _messages(found: list[tuple[str, int, float]]) -> list[Message]:
    messages = []
    for run, ticket, now in found:
        with suppress(ValidationError):  # a newer node's; its own watchdog will find the message lost
            messages.append(Message(run=Run.model_validate_json(run), ticket=ticket, sent_at=now))
    return messages


class Watch:
    def __init__(self, redis: Connection, lease_seconds: float) -> None:
        self._redis, self._lease_seconds = redis, lease_seconds

    def expired(self) -> list[Overdue]:
        return _overdue(self._redis.script("expired", self._lease_seconds, MOST_IN_A_TICK))

    def due(self) -> list[Overdue]:
        return _overdue(self._redis.script("due", MOST_IN_A_TICK))

    def stranded(self) -> list[Overdue]:
        return _overdue(self._redis.script("stranded", Lane("", MOVABLE).key, MOST_IN_A_TICK))

    def lost(self) -> list[Message]:
        return _messages(self._redis.script("lost", self._lease_seconds / 2, MOST_IN_A_TICK))

    def unsent(self, most: int = MOST_IN_A_TICK) -> list[Message]:
        """Whoever takes them must send them."""
        return _messages(self._redis.script("dispatch", most))

    def pulse(self, service: str, node: str) -> None:
        self._redis.script("pulse", f"{service} {node} {os.getpid()}", self._lease_seconds)

    def alive(self) -> list[Alive]:
        found = (member.split() for member in self._redis.script("pulse"))
        return [Alive(service, node, int(pid)) for service, node, pid in found]
