"""Defines a lock that expires. Its holder writes with a token, which is stale once another has the lock."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from superloop.store.connection import Connection
from superloop.store.lease import Stale

Command = tuple[str | float, ...]
TOKEN_SECONDS = 7 * 86400


def fenced(redis: Connection, token_key: str, token: str, commands: Sequence[Command]) -> list[Any]:
    """Runs the commands as one transaction and returns their replies, or raises `Stale` and runs none."""
    words = [[str(word) for word in command] for command in commands]
    replies = redis.script("fenced", token_key, token, json.dumps(words))
    if replies is None:
        raise Stale
    return list(replies)


@dataclass(frozen=True)
class Lock:
    """The token outlives the lock. So after an outage of Redis, a holder with no successor carries on."""

    redis: Connection
    key: str
    milliseconds: int
    token: str

    @classmethod
    def claim(cls, redis: Connection, key: str, seconds: float) -> Self | None:
        lock = cls(redis, key, round(1000 * seconds), secrets.token_hex(8))
        if redis.script("lock_claim", key, lock._token_key, lock.token, lock.milliseconds, TOKEN_SECONDS):
            return lock
        return None

    def write(self, *commands: Command) -> list[Any]:
        return fenced(self.redis, self._token_key, self.token, commands)

    def renew(self) -> None:
        self.write(("SET", self.key, 1, "PX", self.milliseconds), ("EXPIRE", self._token_key, TOKEN_SECONDS))

    def release(self) -> None:
        self.write(("DEL", self.key, self._token_key))

    @property
    def _token_key(self) -> str:
        return f"{self.key}:token"
