"""Keeps the files of users' own workflows in Redis, by their digest, so that any node can run them."""

from superloop.store.connection import PREFIX, Connection


class Snapshots:
    def __init__(self, redis: Connection) -> None:
        self._redis = redis

    def put(self, digest: str, packed: str) -> None:
        self._redis.command("SET", f"{PREFIX}workflow:{digest}", packed, "NX")

    def get(self, digest: str) -> str | None:
        packed: str | None = self._redis.command("GET", f"{PREFIX}workflow:{digest}")
        return packed
