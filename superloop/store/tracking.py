"""Stores the records of watches, issues and pull requests. One process at a time holds a record's lock."""

import json
import secrets
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import ValidationError

from superloop.model.errors import Unreadable
from superloop.model.tracking import Pull, PullRequest, SeenText, Ticket, Tracked, Watch
from superloop.store.codec import describe
from superloop.store.connection import PREFIX, Connection
from superloop.store.feed import Feed
from superloop.store.lease import Stale
from superloop.store.lock import Command, fenced

T = TypeVar("T", bound=Tracked)
KINDS: dict[str, type[Tracked]] = {"watch": Watch, "issue": Ticket, "pull": Pull}
ANY = "any"
MOST_DUE = 100
WATCHES, PROBLEMS = f"{PREFIX}watches", f"{PREFIX}tracked-problems"


def _key(name: str) -> str:
    return f"{PREFIX}tracked:{name}"


def _texts_key(watch_key: str) -> str:
    return f"{_key(watch_key)}:texts"


def _decoded_text(stored: str | None) -> SeenText | None:
    return SeenText.model_validate_json(stored) if stored else None


def shown_key(pull_key: str) -> str:
    return f"{PREFIX}shown:{pull_key}"


def decode_shown(text: str | None) -> PullRequest | None:
    with suppress(ValidationError):
        return PullRequest.model_validate_json(text or "")
    return None


def _decoded(name: str, text: str) -> Tracked:
    try:
        return KINDS[name.partition(":")[0]].model_validate_json(text)
    except (KeyError, ValidationError) as error:
        raise Unreadable(f"The record {name} cannot be read ({describe(error)}).") from None


class Turn:
    """One process's lock on a record.

    The holder changes `record`, and calls `save` before and after anything that it does outside.
    """

    def __init__(self, redis: Connection, seconds: float, token: str, record: Tracked) -> None:
        self._redis, self._seconds, self._token, self.record = redis, seconds, token, record

    def renew(self) -> None:
        """Extends the lock, or raises `Stale` if another process has taken over."""
        self._write("", "")

    def save(self) -> None:
        self._write(self.record.model_dump_json(), "")

    def end(self, next_in: float | None) -> None:
        """Saves and unlocks the record. It is due in `next_in` seconds or, with None, when it is woken."""
        self._write(self.record.model_dump_json(), "never" if next_in is None else next_in)

    def show(self, pull: Pull) -> bool:
        """Stores what the lineage's runs show of their pull request, and returns True if that has changed."""
        key, text = shown_key(pull.key), pull.shown.model_dump_json()
        before, _ = self._fenced([("GET", key), ("SET", key, text)])
        if before != text:
            Feed(self._redis).announce(
                "pull_request", json.dumps({"run": pull.run, "state": pull.shown.state})
            )
        return bool(before != text)

    def note_texts(self, watch: Watch, texts: dict[int, SeenText]) -> None:
        """Stores the issues' texts by their numbers. One that has not changed keeps its earlier time."""
        key = _texts_key(watch.key)
        stored = self._redis.commands([("HGET", key, number) for number in texts])
        changes: list[Command] = []
        for (number, text), known in zip(texts.items(), map(_decoded_text, stored), strict=True):
            if not known or known.digest != text.digest:
                changes.append(("HSET", key, number, text.model_dump_json()))
        self._fenced(changes)

    def _fenced(self, commands: list[Command]) -> list[Any]:
        return fenced(self._redis, f"{_key(self.record.key)}:lock", self._token, commands)

    def _write(self, text: str, next_in: str | float) -> None:
        record = self.record
        owner, problem = record.node or ANY, record.problem or ""
        arguments = record.key, self._token, self._seconds, text, owner, problem, next_in
        if not self._redis.script("tracked_save", *arguments):
            raise Stale


class Tracking:
    def __init__(self, redis: Connection, lease_seconds: float) -> None:
        self._redis, self._seconds = redis, lease_seconds

    def create(self, record: Tracked) -> bool:
        """Stores a record, or returns False if it exists. Either way, it is looked at soon."""
        if isinstance(record, Watch):
            self._redis.command("SADD", WATCHES, record.key)
        return bool(
            self._redis.script("tracked_create", record.key, record.model_dump_json(), record.node or ANY)
        )

    def get(self, name: str, kind: type[T]) -> T | None:
        text = self._redis.command("HGET", _key(name), "record")
        return found if text and isinstance(found := _decoded(name, text), kind) else None

    def wake(self, name: str) -> None:
        self._redis.script("tracked_wake", name)

    def due(self, node: str) -> list[str]:
        now = self._redis.now()
        asked = [
            ("ZRANGEBYSCORE", f"{PREFIX}tracked-due:{owner}", "-inf", now, "LIMIT", 0, MOST_DUE)
            for owner in (node, ANY)
        ]
        return [name for names in self._redis.commands([*asked]) for name in names]

    def claim(self, name: str, *, if_due: bool) -> Turn | None:
        token = secrets.token_hex(8)
        text = self._redis.script("tracked_claim", name, token, self._seconds, int(if_due))
        return Turn(self._redis, self._seconds, token, _decoded(name, text)) if text else None

    def remove(self, name: str) -> bool:
        """Deletes a record with its lock, so that a holder cannot write it back."""
        owner = self._redis.command("HGET", _key(name), "owner") or ANY
        removed, *_ = self._redis.commands(
            [
                ("DEL", _key(name), f"{_key(name)}:lock", shown_key(name), _texts_key(name)),
                ("ZREM", f"{PREFIX}tracked-due:{owner}", name),
                ("HDEL", PROBLEMS, name),
                ("SREM", WATCHES, name),
            ]
        )
        return bool(removed)

    def watches(self) -> list[str]:
        return sorted(self._redis.command("SMEMBERS", WATCHES))

    def problems(self) -> list[str]:
        return sorted({*self._redis.command("HVALS", PROBLEMS)})

    def seen_text(self, watch: Watch, number: int) -> SeenText | None:
        return _decoded_text(self._redis.command("HGET", _texts_key(watch.key), number))

    def pause(self, site: str, seconds: float, why: str) -> None:
        text = json.dumps([self._redis.now() + seconds, why])
        self._redis.command("SET", f"{PREFIX}forge-pause:{site}", text, "PX", round(1000 * seconds))

    def paused(self, site: str) -> tuple[float, str] | None:
        """Returns the seconds that are left of a forge's rate limit, and what it said."""
        if text := self._redis.command("GET", f"{PREFIX}forge-pause:{site}"):
            until, why = json.loads(text)
            return max(until - self._redis.now(), 0.1), why
        return None
