"""Creates, finds, reads and claims runs in Redis."""

import json
import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from typing import Literal

from pydantic import ValidationError

from superloop.model.agent import Usage
from superloop.model.batch import Batch
from superloop.model.delivery import Delivery
from superloop.model.display import Display
from superloop.model.errors import BadInput, NoRoom, NotFound, WrongState
from superloop.model.events import Event, Kind, Logged
from superloop.model.journal import Journal
from superloop.model.run import Run, UnreadableRun
from superloop.model.settings import valid_note
from superloop.model.status import Stop
from superloop.model.text import listing
from superloop.store import journal_copy
from superloop.store.codec import decode_journal, decode_run, encode
from superloop.store.connection import PREFIX, Connection, as_argument, given
from superloop.store.feed import state_of
from superloop.store.lease import Lease, Stale, meter_of_children
from superloop.store.tracking import decode_shown, shown_key

PAGE = 100
KINDS = {kind.value: kind for kind in Kind}


def _key(run_id: str, part: str = "") -> str:
    return f"{PREFIX}run:{run_id}{part}"


def readable(run: Run | UnreadableRun) -> Run:
    if isinstance(run, UnreadableRun):
        raise run.error
    return run


def only_readable(runs: Iterable[Run | UnreadableRun]) -> Iterator[Run]:
    return (run for run in runs if isinstance(run, Run))


def _indexed(run: Run, replaces: str | None, parent: Lease | None) -> str:
    place: dict[str, object] = {"id": run.id, "lane": run.lane.key, "rank": run.lane.rank, "needs": run.needs}
    place["parent"] = [parent.run.id, str(parent.token)] if parent else None
    return as_argument(
        place | {"name": run.settings.name, "batch": run.batch, "replaces": replaces, "state": state_of(run)}
    )


class Runs:
    def __init__(self, redis: Connection, lease_seconds: float) -> None:
        self._redis, self._lease_seconds = redis, lease_seconds

    def create(
        self,
        runs: list[Run],
        batch: Batch | None = None,
        *,
        again: bool = False,
        replaces: str | None = None,
        parent: Lease | None = None,
    ) -> bool:
        """Stores all the runs, or none and returns False if an id is taken.

        A single run may take the place of the run `replaces`: its name, and its part in a batch.
        A child is stored only while the lease on its `parent` holds.
        `Scanner.unsent` then has their first messages.
        """
        head = {}
        if batch:
            head = {"id": batch.id, "fields": given(batch.model_dump(exclude={"id"})), "again": again}
        records = (part for run in runs for part in (encode(run), _indexed(run, replaces, parent)))
        reply = self._redis.script("create", secrets.token_hex(8), json.dumps(head), *records)
        if reply == "stale":
            raise Stale
        if reply == "replaced":
            raise WrongState(f"Another run has just taken the place of {replaces}.")
        if reply not in ("stored", "taken"):
            raise WrongState(
                f"The same batch, {reply}, has not finished yet. --again submits it all the same."
            )
        return bool(reply == "stored")

    def free_ids(self, count: int) -> list[str]:
        """Returns distinct ids that no run has. Among 50,000 random ones, two are often the same."""
        found: set[str] = set()
        while drawn := [secrets.token_hex(4) for _ in range(count - len(found))]:
            taken = self._redis.command("ZMSCORE", f"{PREFIX}ids", *drawn)
            found.update(run_id for run_id, score in zip(drawn, taken, strict=True) if score is None)
        return list(found)

    def many(self, ids: list[str]) -> list[Run | UnreadableRun]:
        """Returns the runs with these ids, leaving out those that have been cleaned away."""
        stored = self._redis.commands(
            [("HMGET", _key(run_id), "successor", "format", "run", "cancelled") for run_id in ids]
        )
        found = []
        for run_id, (successor, *fields) in zip(ids, stored, strict=True):
            if any(fields):
                found.append(run := decode_run(run_id, *fields))
                if isinstance(run, Run):
                    run.successor = successor
        if with_pulls := [run for run in only_readable(found) if run.pull_key]:
            texts = self._redis.commands([("GET", shown_key(run.pull_key or "")) for run in with_pulls])
            for run, text in zip(with_pulls, texts, strict=True):
                run.pull_request = decode_shown(text)
        for run in only_readable(found):
            self._add_usage_of_children(run)
        return found

    def _add_usage_of_children(self, run: Run) -> None:
        if run.children:
            spent = self._redis.command("HGETALL", PREFIX + meter_of_children(run.id))
            counts = {name: round(float(value)) for name, value in spent.items() if name != "cost"}
            cost = round(float(spent.get("cost", 0)), 9) or None
            run.children_usage = Usage.model_validate(counts | {"cost_usd": cost})

    def descendants(self, run: Run) -> list[Run]:
        """Lists a run's children in the order of their start, each followed by its own descendants."""
        children = only_readable(self.many(run.children)) if run.children else ()
        return [each for child in children for each in (child, *self.descendants(child))]

    def with_descendants(self, runs: Iterable[Run | UnreadableRun]) -> list[Run | UnreadableRun]:
        """Puts each run's descendants after it, wherever they stood before."""
        by_id = {run.id: run for run in runs}
        below = {run.id: self.descendants(run) for run in only_readable(by_id.values())}
        moved = {each.id for found in below.values() for each in found}
        return [each for key, run in by_id.items() if key not in moved for each in (run, *below.get(key, []))]

    def with_successors(self, run_id: str) -> list[str]:
        """Returns the id and then those of the runs that have taken its place, one after another."""
        ids = [run_id]
        while successor := self._redis.command("HGET", _key(ids[-1]), "successor"):
            ids.append(successor)
        return ids

    def latest_try(self, run_id: str) -> str:
        return self.with_successors(run_id)[-1]

    def with_forerunners(self, run: Run) -> list[Run]:
        """Returns the runs whose work led to this one's, oldest first, as far as their records are kept."""
        found = [run]
        while found[0].retry_of and (earlier := self.get_if_readable(found[0].retry_of)):
            found.insert(0, earlier)
        return found

    def is_unfinished(self, run_id: str) -> bool:
        """Returns True if the run has not ended. This works even if its record cannot be read."""
        return self._redis.command("ZSCORE", f"{PREFIX}unfinished", run_id) is not None

    def is_needed(self, run_id: str) -> bool:
        """Returns True if an unfinished run depends on this one."""
        others = self._redis.command("SMEMBERS", _key(run_id, ":needed_by"))
        return bool(others) and any(self._redis.command("ZMSCORE", f"{PREFIX}unfinished", *others))

    def get(self, run_id: str) -> Run:
        return readable(self.get_any(run_id))

    def get_any(self, run_id: str) -> Run | UnreadableRun:
        if not (found := self.many([run_id])):
            raise NotFound(f"There is no run {run_id}.")
        return found[0]

    def get_if_readable(self, run_id: str) -> Run | None:
        return next(only_readable(self.many([run_id])), None)

    def find(self, text: str) -> Run:
        return readable(self.find_any(text))

    def find_any(self, text: str) -> Run | UnreadableRun:
        """Finds a run by its id, its name, or the start of its id."""
        exact, named, starting = self._redis.commands(
            [
                ("ZSCORE", f"{PREFIX}ids", text),
                ("SMEMBERS", f"{PREFIX}name:{text}"),
                ("ZRANGEBYLEX", f"{PREFIX}ids", f"[{text}", f"({text}~", "LIMIT", 0, PAGE),
            ]
        )
        matches = [text] if exact is not None else sorted(named or starting)
        if not matches or not text:
            raise NotFound(f"There is no run {text!r}. `superloop status` lists them.")
        if len(matches) > 1:
            raise BadInput(f"{text!r} could be any of the runs {listing(matches)}. Give the id.")
        return self.get_any(matches[0])

    def newest(self, *, unfinished: bool = False) -> Iterator[Run | UnreadableRun]:
        index = PREFIX + ("unfinished" if unfinished else "runs")
        for start in count(0, PAGE):
            ids = self._redis.command("ZREVRANGE", index, start, start + PAGE - 1)
            yield from self.many(ids)
            if len(ids) < PAGE:
                return

    def older_than(self, place: int | None) -> Iterator[tuple[int, Run | UnreadableRun]]:
        """Yields the runs, newest first, each after its place in the order of submission."""
        bound = "+inf" if place is None else f"({place}"
        while found := self._redis.command(
            "ZREVRANGEBYSCORE", f"{PREFIX}runs", bound, "-inf", "WITHSCORES", "LIMIT", 0, PAGE
        ):
            places = dict(zip(found[::2], map(int, found[1::2]), strict=True))
            yield from ((places[run.id], run) for run in self.many([*places]))
            bound = f"({min(places.values())}"

    def in_hand(self, most: int) -> tuple[list[str], int]:
        """Returns the ids of the runs at work and of the oldest others, and how many are unfinished."""
        index = f"{PREFIX}unfinished"
        held, oldest, total = self._redis.commands(
            [("ZRANGE", f"{PREFIX}leases", 0, most - 1), ("ZRANGE", index, 0, most - 1), ("ZCARD", index)]
        )
        return [*dict.fromkeys([*held, *oldest])], total

    def journal(self, run_id: str) -> Journal:
        return decode_journal(self._redis.command("HGETALL", _key(run_id, ":steps")))

    def display(self, run_id: str) -> Display | None:
        """Returns a run's stored display, or None if it has none, as in format 1, or it cannot be read."""
        with suppress(ValidationError):
            return Display.model_validate_json(self._redis.command("HGET", _key(run_id), "display") or "")
        return None

    def delivery(self, run_id: str) -> Delivery | None:
        """Returns the delivery state as it was last worked out, which saves doing that again."""
        with suppress(ValidationError):
            return Delivery.model_validate_json(self._redis.command("GET", _key(run_id, ":delivery")) or "")
        return None

    def note_delivery(self, run_id: str, delivery: Delivery) -> None:
        with suppress(NoRoom):
            self._redis.command("SET", _key(run_id, ":delivery"), encode(delivery))

    def events(self, run_id: str, after: str = "0") -> list[Logged]:
        entries = self._redis.command("XRANGE", _key(run_id, ":events"), f"({after}", "+")
        return [
            Logged(
                cursor,
                int(cursor.partition("-")[0]) / 1000,
                Event(KINDS.get(entry["kind"], Kind.SAID), entry["text"]),
            )
            for cursor, entry in entries
        ]

    def last_cursors(self, ids: list[str]) -> list[str]:
        """Returns the cursor of each run's latest event, which tells whether its log has grown."""
        found = self._redis.commands(
            [("XREVRANGE", _key(each, ":events"), "+", "-", "COUNT", 1) for each in ids]
        )
        return [entries[0][0] if entries else "0" for entries in found]

    def notes(self, run_id: str) -> list[str]:
        return list(self._redis.command("LRANGE", _key(run_id, ":notes"), 0, -1))

    def add_note(self, run_id: str, note: str) -> bool:
        """Returns False if the run has begun to complete, so that no agent would hear the note."""
        return bool(self._redis.script("add_note", run_id, valid_note(note)))

    def ticket(self, run_id: str) -> int:
        """Returns the run's current token, which a claim must show."""
        if (token := self._redis.command("HGET", _key(run_id), "token")) is None:
            raise NotFound(f"There is no run {run_id}.")
        return int(token)

    def claim(
        self,
        run_id: str,
        ticket: int,
        purpose: Literal["job", "change"] = "job",
        known: dict[str, str] | None = None,
    ) -> Lease | None:
        """Takes a run's lease. Returns None if the ticket is stale, or the run is held or cannot be read.

        The lease on a damaged run is left to run out, so the watchdog looks at it again, and resumes it once
        it is repaired. `known` are the stored steps as the caller has last seen them.
        """
        digest = journal_copy.digest(known) if known else ""
        reply = self._redis.script("claim", run_id, ticket, self._lease_seconds, purpose, digest)
        if reply is None:
            return None
        token, (*stored, stop), steps = reply
        if isinstance(run := decode_run(run_id, *stored), UnreadableRun):
            return None
        self._add_usage_of_children(run)
        by_name = known if known and steps is None else dict(zip(steps[::2], steps[1::2], strict=True))
        return Lease(self._redis, token, self._lease_seconds, run, by_name, stop)

    def abandon(self, run_id: str, token: int) -> None:
        self._redis.script("abandon", run_id, token)

    def request_stop(self, run_id: str, stop: Stop) -> None:
        self._redis.script("request_stop", run_id, stop)

    def stop_requested(self, run_id: str) -> bool:
        return bool(self._redis.command("HEXISTS", _key(run_id), "stop"))

    def cancel_damaged(self, run_id: str) -> None:
        self._redis.script("cancel_damaged", run_id)

    def forget(self, run_id: str, name: str | None = None) -> None:
        self._redis.script("forget", run_id, name or "")
