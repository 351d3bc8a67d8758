"""Finds what the watchdog acts on: overdue runs, lost messages, and which services are alive."""

import os
from typing import NamedTuple

from superloop.model.lanes import MOVABLE, Lane
from superloop.model.run import Message, Run
from superloop.store.codec import decode_run
from superloop.store.connection import Connection

MOST_IN_A_TICK = 500
MOST_HELD = 5000


class Overdue(NamedTuple):
    run_id: str
    ticket: int


class Alive(NamedTuple):
    service: str
    node: str
    pid: int


def _overdue(found: list[tuple[str, str]]) -> list[Overdue]:
    return [Overdue(run_id, int(token)) for run_id, token in found]


def _messages(found: list[tuple[str, str, str, int, float]]) -> list[Message]:
    """Builds the messages to send. A damaged run gets none, but counts as lost until it is repaired."""
    return [
        Message(run=run, ticket=ticket, sent_at=now)
        for run_id, version, text, ticket, now in found
        if isinstance(run := decode_run(run_id, version, text), Run)
    ]


class Scanner:
    def __init__(self, redis: Connection, lease_seconds: float) -> None:
        self._redis, self._lease_seconds = redis, lease_seconds

    def expired(self) -> list[Overdue]:
        return _overdue(self._redis.script("expired", self._lease_seconds, MOST_IN_A_TICK))

    def held(self) -> list[Overdue]:
        return _overdue(self._redis.script("held", MOST_HELD))

    def due(self) -> list[Overdue]:
        return _overdue(self._redis.script("due", MOST_IN_A_TICK))

    def on_silent_nodes(self) -> list[Overdue]:
        return _overdue(self._redis.script("on_silent_nodes", Lane("", MOVABLE).key, MOST_IN_A_TICK))

    def lost(self) -> list[Message]:
        return _messages(self._redis.script("lost", self._lease_seconds / 2, MOST_IN_A_TICK))

    def unsent(self, most: int = MOST_IN_A_TICK) -> list[Message]:
        """Takes the messages that are ready to be sent. The caller must send them."""
        return _messages(self._redis.script("dispatch", most))

    def heartbeat(self, service: str, node: str) -> None:
        self._redis.script("heartbeat", f"{service} {node} {os.getpid()}", self._lease_seconds)

    def alive(self) -> list[Alive]:
        found = (member.split() for member in self._redis.script("heartbeat"))
        return [Alive(service, node, int(pid)) for service, node, pid in found]
