"""Runs in Redis: creating, finding, reading and claiming them."""

import json
import secrets
from collections.abc import Iterator
from itertools import count

from superloop.model.batch import Batch
from superloop.model.errors import BadInput, Problem
from superloop.model.events import Event, Kind, Logged
from superloop.model.journal import Journal
from superloop.model.run import Run
from superloop.model.settings import valid_note
from superloop.model.status import Stop
from superloop.model.text import listing
from superloop.store.connection import FORMAT, PREFIX, Connection, as_argument, given
from superloop.store.lease import Lease, journal_of

PAGE = 100


def _key(run_id: str, part: str = "") -> str:
    return f"{PREFIX}run:{run_id}{part}"


def _decoded(run_id: str, version: str | None, record: str | None) -> Run:
    if version is None or record is None:
        raise BadInput(f"There is no run {run_id}.")
    if int(version) > FORMAT:
        raise Problem(f"Run {run_id} was stored by a newer superloop (format {version}). Upgrade to read it.")
    return Run.model_validate_json(record)


def _indexed(run: Run) -> str:
    place = {"id": run.id, "lane": run.lane.key, "rank": run.lane.rank, "needs": run.needs}
    return as_argument(place | {"name": run.settings.name, "batch": run.batch, "retry_of": run.retry_of})


class Runs:
    def __init__(self, redis: Connection, lease_seconds: float) -> None:
        self._redis, self._lease_seconds = redis, lease_seconds

    def create(self, runs: list[Run], batch: Batch | None = None, *, again: bool = False) -> bool:
        """All or none: False if an id is taken. `Watch.unsent` then has their first messages."""
        head = (
            {"id": batch.id, "fields": given(batch.model_dump(exclude={"id"})), "again": again}
            if batch
            else {}
        )
        records = (part for run in runs for part in (run.model_dump_json(), _indexed(run)))
        reply = self._redis.script("create", FORMAT, secrets.token_hex(8), json.dumps(head), *records)
        if reply not in ("stored", "taken"):
            raise BadInput(f"The same batch, {reply}, has not finished yet. --again submits it all the same.")
        return bool(reply == "stored")

    def free_ids(self, count: int) -> list[str]:
        """Among 50,000 random ones, two are often the same."""
        found: set[str] = set()
        while drawn := [secrets.token_hex(4) for _ in range(count - len(found))]:
            taken = self._redis.command("ZMSCORE", f"{PREFIX}ids", *drawn)
            found.update(run_id for run_id, score in zip(drawn, taken, strict=True) if score is None)
        return list(found)

    def many(self, ids: list[str]) -> list[Run]:
        """Without those that have been cleaned away."""
        records = self._redis.commands([("HMGET", _key(run_id), "format", "run") for run_id in ids])
        return [_decoded(id, *record) for id, record in zip(ids, records, strict=True) if record[0]]

    def latest_try(self, run_id: str) -> str:
        """The run of its batch that has taken this one's place by `retry`, or else this one."""
        while successor := self._redis.command("HGET", _key(run_id), "successor"):
            run_id = successor
        return run_id

    def is_needed(self, run_id: str) -> bool:
        """By a run that has not finished."""
        others = self._redis.command("SMEMBERS", _key(run_id, ":needed_by"))
        return bool(others) and any(self._redis.command("ZMSCORE", f"{PREFIX}unfinished", *others))

    def get(self, run_id: str) -> Run:
        return _decoded(run_id, *self._redis.command("HMGET", _key(run_id), "format", "run"))

    def find(self, text: str) -> Run:
        """By id, by name, or by the start of an id."""
        exact, named, starting = self._redis.commands(
            [
                ("ZSCORE", f"{PREFIX}ids", text),
                ("SMEMBERS", f"{PREFIX}name:{text}"),
                ("ZRANGEBYLEX", f"{PREFIX}ids", f"[{text}", f"({text}~", "LIMIT", 0, PAGE),
            ]
        )
        matches = [text] if exact is not None else sorted(named or starting)
        if not matches or not text:
            raise BadInput(f"There is no run {text!r}. `superloop status` lists them.")
        if len(matches) > 1:
            raise BadInput(f"{text!r} could be any of the runs {listing(matches)}. Give the id.")
        return self.get(matches[0])

    def newest(self, *, unfinished: bool = False) -> Iterator[Run]:
        index = PREFIX + ("unfinished" if unfinished else "runs")
        for start in count(0, PAGE):
            ids = self._redis.command("ZREVRANGE", index, start, start + PAGE - 1)
            yield from self.many(ids)
            if len(ids) < PAGE:
                return

    def journal(self, run_id: str) -> Journal:
        return journal_of(self._redis.command("HVALS", _key(run_id, ":steps")))

    def events(self, run_id: str, after: str = "0") -> list[Logged]:
        entries = self._redis.command("XRANGE", _key(run_id, ":events"), f"({after}", "+")
        return [
            Logged(cursor, int(cursor.partition("-")[0]) / 1000, Event(Kind(entry["kind"]), entry["text"]))
            for cursor, entry in entries
        ]

    def notes(self, run_id: str) -> list[str]:
        return list(self._redis.command("LRANGE", _key(run_id, ":notes"), 0, -1))

    def add_note(self, run_id: str, note: str) -> None:
        self._redis.command("RPUSH", _key(run_id, ":notes"), valid_note(note))

    def ticket(self, run_id: str) -> int:
        """What a claim must show now."""
        return int(self._redis.command("HGET", _key(run_id), "token"))

    def claim(self, run_id: str, ticket: int) -> Lease | None:
        """None if the ticket is stale or somebody holds the run."""
        reply = self._redis.script("claim", run_id, ticket, self._lease_seconds, FORMAT)
        if reply is None:
            return None
        token, (run, stop), steps = reply
        by_name = dict(zip(steps[::2], steps[1::2], strict=True))
        return Lease(self._redis, token, self._lease_seconds, run, by_name, stop)

    def abandon(self, run_id: str, token: int) -> None:
        self._redis.script("abandon", run_id, token)

    def request_stop(self, run_id: str, stop: Stop) -> None:
        self._redis.script("request_stop", run_id, stop)

    def stop_requested(self, run_id: str) -> bool:
        return bool(self._redis.command("HEXISTS", _key(run_id), "stop"))

    def forget(self, run: Run) -> None:
        self._redis.script("forget", run.id, run.settings.name or "")
