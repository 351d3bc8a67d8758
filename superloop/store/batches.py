"""Reads batches from Redis, and changes their budgets. `Runs.create` stores them, with their runs."""

from superloop.model.batch import Batch, Budget
from superloop.model.errors import NotFound
from superloop.store.connection import PREFIX, Connection, given


class Batches:
    def __init__(self, redis: Connection) -> None:
        self._redis = redis

    def get(self, batch_id: str) -> Batch:
        fields = self._redis.command("HGETALL", _key(batch_id)) if batch_id.isalnum() else None
        if not fields:
            raise NotFound(f"There is no batch {batch_id!r}. `superloop status RUN` shows a run's batch.")
        return Batch.model_validate({"id": batch_id, **fields})

    def run_ids(self, batch_id: str) -> list[str]:
        return list(self._redis.command("ZRANGE", _key(self.get(batch_id).id, ":runs"), 0, -1))

    def progress(self, batch_id: str) -> tuple[int, int]:
        """Returns how many of the batch's runs have ended or wait for a person, and the total."""
        counts = [("SCARD", _key(batch_id, ":busy")), ("ZCARD", _key(batch_id, ":runs"))]
        busy, total = self._redis.commands([*counts])
        return total - busy, total

    def spent(self, batch_id: str) -> tuple[int, float]:
        calls, cost = self._redis.command("HMGET", _key(batch_id), "calls", "cost")
        return round(float(calls or 0)), float(cost or 0)

    def allow(self, batch_id: str, budget: Budget) -> None:
        for name, value in given(budget.model_dump()).items():
            self._redis.command("HSET", _key(self.get(batch_id).id), name, f"{value}")


def _key(batch_id: str, part: str = "") -> str:
    return f"{PREFIX}batch:{batch_id}{part}"
