"""Indexes the runs that want a person: the blocked ones first, and then the failed and the unmerged.

A run enters or leaves it when its lease is released, so nothing has to scan the stored runs.
"""

from itertools import chain, islice

from superloop.store.connection import PREFIX, Connection
from superloop.store.runs import Runs, only_readable

KEY = f"{PREFIX}worklist"
BLOCKED = 10**12
"""release.lua adds this to the score of a run that has not ended."""
LOOK_BACK = 500


class Worklist:
    def __init__(self, redis: Connection, runs: Runs) -> None:
        self._redis, self._runs = redis, runs

    def first(self, most: int) -> tuple[list[str], int, int]:
        """Returns the first ids of either kind, how many runs are blocked, and how many there are in all."""
        if not self._redis.command("EXISTS", f"{KEY}:filled"):
            self._fill()
        blocked, ended, count, total = self._redis.commands(
            [
                ("ZREVRANGEBYSCORE", KEY, "+inf", BLOCKED, "LIMIT", 0, most),
                ("ZREVRANGEBYSCORE", KEY, f"({BLOCKED}", "-inf", "LIMIT", 0, most),
                ("ZCOUNT", KEY, BLOCKED, "+inf"),
                ("ZCARD", KEY),
            ]
        )
        return blocked + ended, count, total

    def remove(self, run_id: str) -> None:
        self._redis.command("ZREM", KEY, run_id)

    def _fill(self) -> None:
        """Enters the runs of a release that had no worklist: the unfinished ones, and the latest."""
        candidates = chain(self._runs.newest(unfinished=True), islice(self._runs.newest(), LOOK_BACK))
        for run in only_readable(candidates):
            if run.successor or not run.wants_person:
                continue
            if place := self._redis.command("ZSCORE", f"{PREFIX}runs", run.id):
                self._redis.command("ZADD", KEY, "NX", place + (0 if run.status.final else BLOCKED), run.id)
        self._redis.command("SET", f"{KEY}:filled", 1)
