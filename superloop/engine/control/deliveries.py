"""Works out the delivery state of ended runs from their targets as they are now.

A state is kept in Redis, and worked out again only when one of the two branches has moved.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from itertools import chain
from pathlib import Path

from superloop.engine.control.needs import needed_by
from superloop.engine.engine import Engine
from superloop.model.delivery import Delivery, DeliveryState, MergeRecord
from superloop.model.errors import Problem
from superloop.model.run import Run
from superloop.model.text import one_line
from superloop.workspace import candidate, delivery, published, repository
from superloop.workspace.git import Git
from superloop.workspace.git_guard import RunGuard

GIT_STALL_SECONDS = 10
MERGED, REVERTED = DeliveryState.MERGED, DeliveryState.REVERTED


def of_run(engine: Engine, run: Run) -> Delivery | None:
    return of_runs(engine, [run]).get(run.id)


def of_runs(engine: Engine, runs: Iterable[Run]) -> dict[str, Delivery]:
    """Returns the states by run id. A run that has nothing to deliver has none."""
    found, by_target = {}, defaultdict(list)
    for run in runs:
        if run.successor and not run.result.was_merged:
            found[run.id] = _superseded(run)
        elif run.status.final and run.has_branch_with_work:
            by_target[run.target.location].append(run)
    with ThreadPoolExecutor(8) as pool:
        for part in pool.map(partial(_of_one_target, engine), by_target.values()):
            found |= part
    return found


def as_last_seen(engine: Engine, run: Run) -> Delivery | None:
    """Returns the state as it was last worked out, or else ready. It asks no repository."""
    record = run.result.merge
    if run.successor and not run.result.was_merged:
        return _superseded(run)
    if not (run.status.final and run.has_branch_with_work):
        return None
    known = engine.runs.delivery(run.id)
    is_reverted = known and known.state is REVERTED
    if record and record.commit and not is_reverted and (not known or known.tip in (record.tip, None)):
        return Delivery(state=MERGED, detail=f"It has been merged into {record.into}.")
    known = known or Delivery(state=DeliveryState.READY, detail="It has not been compared with its base yet.")
    return _with_record(run, known) if run.has_passed or known.state is MERGED else None


def was_merged_at(engine: Engine, run: Run, tip: str | None) -> bool:
    """Returns True if the run's branch is known to have been merged, at any time, as it is at `tip`."""
    record, known = run.result.merge, engine.runs.delivery(run.id)
    if record and record.commit and tip in (record.tip, None):
        return True
    return bool(known and known.state in (MERGED, REVERTED) and tip in (known.tip, None))


def note_merge(engine: Engine, run: Run, record: MergeRecord) -> None:
    merged = Delivery(
        state=MERGED, detail=f"It has been merged into {record.into}.", tip=record.tip, base_tip=record.commit
    )
    engine.runs.note_delivery(run.id, merged)


def _of_one_target(engine: Engine, runs: list[Run]) -> dict[str, Delivery]:
    guard = next((RunGuard(run) for run in runs if run.settings.sandbox), None)  # a trial merge runs drivers
    target, git = runs[0].target, Git(Path(os.sep), stall=GIT_STALL_SECONDS, guard=guard)
    with ExitStack() as cleanup:
        mirror = cache(lambda: cleanup.enter_context(published.mirror(target, git)))
        try:
            tips = delivery.branches_of(git, target.location)
            found = {run.id: _current(engine, run, tips, mirror) for run in runs}
        except Problem as error:
            unknown = Delivery(
                state=DeliveryState.UNKNOWN, detail=one_line(f"The target cannot be read: {error}")
            )
            found = {run.id: unknown for run in runs}
    return {
        run.id: _with_record(run, found[run.id])
        for run in runs
        if run.has_passed or found[run.id].state is MERGED
    }


def _current(engine: Engine, run: Run, tips: dict[str, str], mirror: Callable[[], Git]) -> Delivery:
    tip, base_tip = tips.get(run.work.branch or ""), tips.get(run.into or "")
    known = engine.runs.delivery(run.id)
    if known and (known.tip, known.base_tip) == (tip, base_tip):
        return known
    state, detail = _examined(engine, run, tip, base_tip, mirror)
    if state not in (MERGED, REVERTED, DeliveryState.UNKNOWN) and was_merged_at(engine, run, tip):
        record = run.result.merge
        if not (tip or (record and record.commit) or repository.has_commit(mirror(), run.work.commit)):
            state, detail = MERGED, f"It has been merged into {run.into}."  # a squash leaves nothing to go by
        elif base_tip:
            state, detail = REVERTED, f"It was merged, and {run.into} no longer has it."
    found = Delivery(state=state, detail=detail, tip=tip, base_tip=base_tip)
    engine.runs.note_delivery(run.id, found)
    return found


def _examined(
    engine: Engine, run: Run, tip: str | None, base_tip: str | None, mirror: Callable[[], Git]
) -> tuple[DeliveryState, str]:
    gone = DeliveryState.BRANCH_GONE, f"{run.work.branch} has been deleted. It was at {run.work.commit[:12]}."
    if not (run.into and base_tip):
        lack = f"The target has no branch {run.into}." if run.into else "It did not start from a branch."
        return (DeliveryState.UNKNOWN, lack) if tip else gone
    git, record, merged = mirror(), run.result.merge, (MERGED, f"It has been merged into {run.into}.")
    is_there = record and record.commit and repository.is_ancestor(git, record.commit, base_tip)
    if record and is_there and tip in (record.tip, None) and not candidate.is_undone(git, run, base_tip):
        return merged
    if not (tip or repository.has_commit(git, run.work.commit)):
        return gone
    lineage, needs = engine.runs.with_forerunners(run), [*chain(*needed_by(engine, run))]
    found = candidate.examine(git, lineage, needs, tip or run.work.commit, run.into, base_tip)
    if found.tree is None:
        return merged
    if found.reverted:
        return REVERTED, f"It was merged into {run.into}, and then reverted."
    if not tip:
        return gone
    if found.obstacle:
        return DeliveryState.CONFLICTS, found.obstacle
    return DeliveryState.READY, f"It merges cleanly into {run.into}."


def _with_record(run: Run, found: Delivery) -> Delivery:
    """Corrects a state by the run's record: a successor supersedes it, and a failed `merge` is a conflict."""
    record = run.result.merge
    if run.successor and found.state is not MERGED:
        return _superseded(run)
    if found.state is DeliveryState.READY and record and record.failure and record.tip == found.tip:
        return found.model_copy(update={"state": DeliveryState.CONFLICTS, "detail": record.failure})
    return found


def _superseded(run: Run) -> Delivery:
    return Delivery(state=DeliveryState.SUPERSEDED, detail=f"Run {run.successor} has taken its place.")
