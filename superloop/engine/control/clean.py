"""Removes what an ended run has left on this node, but never the last copy of any work."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from superloop.engine.control import deliveries
from superloop.engine.control.holdings import Holdings
from superloop.engine.control.run_lock import locked
from superloop.engine.engine import Engine
from superloop.model.delivery import DeliveryState
from superloop.model.errors import NotFound
from superloop.model.run import Run
from superloop.process import disk
from superloop.workspace import child_refs, delivery, remote
from superloop.workspace.git import Git, GitFailed
from superloop.workspace.workspace import git_for

FORCE = "--force discards it"


def reasons_to_keep(engine: Engine, runs: list[Run], *, records: bool, force: bool = False) -> dict[str, str]:
    """Says, by id, why some of these runs are not to be removed. With `force`, lost work is no reason."""
    reasons = {}
    with Holdings(engine) as holdings:
        for run in runs:
            if why := _reason_it_is_in_use(engine, run, records=records):
                reasons[run.id] = why
            elif not force and (why := holdings.last_copy(run)):
                reasons[run.id] = f"{why} ({run.placement.workspace}). {_advice(run)}"
        leaving = {run.id for run in runs} - reasons.keys()
        forgotten = leaving if records else set()
        for run in () if force else runs:
            loses_checks = records or run.placement.variables_file  # its checks may need those values
            if (
                loses_checks
                and run.id in leaving
                and (waiting := holdings.waits_for_checks_of(run, forgotten))
            ):
                reasons[run.id] = f"the merge of run {waiting} will be held to its checks. {FORCE}"
    return reasons


def _reason_it_is_in_use(engine: Engine, run: Run, *, records: bool) -> str | None:
    if run.parent and engine.runs.is_unfinished(run.parent):
        return f"it is a part of run {run.parent}, which has not ended"
    if records and run.awaits_pull:
        return "its pull request is still looked after"
    if records and engine.runs.is_needed(run.id):
        return "an unfinished run needs it"
    return None


def _advice(run: Run) -> str:
    if run.parent and run.is_done:
        return f"`superloop merge {run.id}` merges that, and {FORCE}"
    return FORCE


def remove(engine: Engine, run: Run, *, records: bool, say: Callable[[str], None] = lambda _: None) -> None:
    """Deletes the run's workspace, and with `records` the run too. In place, only private history goes."""
    with suppress(NotFound), locked(engine, run, say) as run:  # another `clean` may have been quicker
        if run.parent:
            with suppress(GitFailed):  # the target may be gone
                child_refs.delete(git_for(run), run)
        disk.remove(engine.home.work(run.id))
        if run.placement.variables_file:
            disk.remove(run.placement.variables_file)
        if records:
            engine.runs.forget(run.id, run.settings.name)
            disk.remove(run.placement.run_dir)
            if run.pull_key and not run.successor:
                engine.tracking.remove(run.pull_key)


def merged_branches(engine: Engine, runs: list[Run]) -> list[tuple[Run, str]]:
    """Lists the runs whose branches are no longer needed, each with the commit that its branch is at.

    Those are the merged ones, the previous runs that they built on, and the ones that hold no change.
    """
    states = deliveries.of_runs(engine, runs)
    found: dict[str, tuple[Run, str]] = {}
    tips_of = cache(lambda location: delivery.branches_of(Git(Path(os.sep)), location))
    for run in runs:
        state = states.get(run.id)
        is_merged = state and state.state is DeliveryState.MERGED
        if not (run.status.final and run.work.branch and (is_merged or not run.work.changed)):
            continue
        with suppress(GitFailed):
            tips = tips_of(run.target.location)
            for each in engine.runs.with_forerunners(run) if is_merged else [run]:
                wanted = state.tip if state and each is run and is_merged else each.work.commit
                if wanted and tips.get(each.work.branch or "") == wanted:
                    found[each.id] = each, wanted
    return [(run, tip) for run, tip in found.values() if not engine.runs.is_needed(run.id)]


def orphans(engine: Engine) -> Iterator[tuple[str, str | None]]:
    """Yields the id of each run that has files here and no record, with any reason to keep the files."""
    home = engine.home
    ids = sorted({folder.name for parent in (home.work(""), home.runs) for folder in parent.glob("*/")})
    known = {run.id for run in engine.runs.many(ids)}
    for run_id in (each for each in ids if each not in known and re.fullmatch(r"[0-9a-f]{8}", each)):
        folder = home.work(run_id)
        if not folder.exists() or _is_delivered(home.runs / run_id / "state.json"):
            yield run_id, None
        else:
            yield run_id, f"it has no record, and {folder} may hold the last copy of its work. {FORCE}"


def _is_delivered(state_file: Path) -> bool:
    """Returns True if the file tells of an ended run, whose work its target still has on the run's branch."""
    with suppress(OSError, ValueError, KeyError, GitFailed):
        state = json.loads(state_file.read_bytes())
        if not state["ended_at"] or state.get("left_out"):
            return False
        if not state["changed"]:
            return True
        tips = remote.tips_of(state.get("repository") or state["target"])
        return state["commit"] in tips.values()
    return False


def remove_orphan(engine: Engine, run_id: str) -> None:
    for path in (
        engine.home.work(run_id),
        engine.home.path / "variables" / f"{run_id}.json",
        engine.home.runs / run_id,
    ):
        disk.remove(path)
