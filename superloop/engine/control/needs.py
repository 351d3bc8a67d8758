"""Finds the runs that a run needs, directly or not, and puts runs in an order that honours that."""

from superloop.engine.engine import Engine
from superloop.model.run import Run
from superloop.store.runs import only_readable


def needed_by(engine: Engine, run: Run) -> list[list[Run]]:
    """Lists each run that this one needs as all of its versions, oldest first. Cleaned ones are left out."""
    found: dict[str, list[Run]] = {}
    waiting = [*run.needs]
    while waiting:
        if (need := waiting.pop()) not in found:
            found[need] = [*only_readable(engine.runs.many(engine.runs.with_successors(need)))]
            waiting += [further for version in found[need] for further in version.needs]
    return [*filter(None, found.values())]


def in_order(engine: Engine, runs: list[Run]) -> list[Run]:
    """Keeps the order, except that a run comes after those that it needs."""
    by_id, ordered = {run.id: run for run in runs}, dict[str, Run]()
    for run in runs:
        needs = [
            version for versions in needed_by(engine, run) for version in versions if version.id in by_id
        ]
        # A run needs all that its needs do, so it has more of them than they have.
        for each in [*sorted(needs, key=lambda need: len(needed_by(engine, need))), run]:
            ordered.setdefault(each.id, by_id[each.id])
    return [*ordered.values()]
