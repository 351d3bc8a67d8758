"""Holds the notices that wait to be sent to one notification URL. Each is sent at least once."""

import hashlib
from collections.abc import Callable
from contextlib import suppress

from pydantic import ValidationError

from superloop.model.notice import Notice
from superloop.store.connection import PREFIX, Connection

SENDING_SECONDS = 30
KEPT_SECONDS = 86400
LONGEST_BACKOFF = 600


class Outbox:
    def __init__(self, redis: Connection, url: str) -> None:
        self._redis = redis
        self._endpoint = hashlib.sha256(url.encode()).hexdigest()[:16]  # the URL itself is a secret

    def open(self) -> None:
        """Registers the endpoint, so that notices are kept for it until a day after it was last served."""
        self._redis.command("ZADD", f"{PREFIX}endpoints", self._redis.now() + KEPT_SECONDS, self._endpoint)

    def deliver_one(self, send: Callable[[Notice], bool]) -> bool:
        """Tries to send the first notice that is due, and returns whether there was one."""
        self.open()
        taken = self._redis.script("take_notice", self._endpoint, SENDING_SECONDS)
        if taken is None:
            return False
        key, entry, now = f"{PREFIX}outbox:{self._endpoint}", taken[0], float(taken[1])
        made, _, notice = entry.partition(" ")
        age = now - float(made)
        sent = False
        with suppress(ValidationError):  # it is left to the newer node that made it
            sent = send(Notice.model_validate_json(notice))
        if sent or age > KEPT_SECONDS:
            self._redis.command("ZREM", key, entry)
        else:
            self._redis.command("ZADD", key, "XX", now + min(age + 2, LONGEST_BACKOFF), entry)
        return True
