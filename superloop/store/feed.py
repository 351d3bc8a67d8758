"""Reads the feed: a stream with an entry for each change of a run's or an operation's state."""

import json
from typing import NamedTuple

from superloop.model.run import Run
from superloop.store.connection import PREFIX, Connection

KEY = f"{PREFIX}feed"
AT_A_TIME = 500
START = "start"
"""The kind of the entry that gives an empty feed a cursor."""


class Entry(NamedTuple):
    cursor: str
    kind: str
    data: str


def state_of(run: Run) -> str:
    """Returns what the feed says of a run. It gets an entry whenever this changes."""
    state = {"id": run.id, "status": run.status, "reason": run.reason, "step": run.job.step}
    return json.dumps(state | {"evidence": run.result.evidence, "merged": run.result.was_merged})


class Feed:
    def __init__(self, redis: Connection) -> None:
        self._redis = redis

    def announce(self, kind: str, data: str) -> None:
        self._redis.script("announce", kind, data)

    def latest(self) -> str:
        while not (found := self._redis.command("XREVRANGE", KEY, "+", "-", "COUNT", 1)):
            self.announce(START, "{}")
        return str(found[0][0])

    def after(self, cursor: str) -> list[Entry] | None:
        """Returns the next entries, or None if the feed no longer reaches back to the cursor."""
        found = self._redis.command("XRANGE", KEY, cursor, "+", "COUNT", AT_A_TIME)
        if not found or found[0][0] != cursor:
            return None
        return [Entry(own, fields["kind"], fields["data"]) for own, fields in found[1:]]
