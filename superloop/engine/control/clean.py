"""Removes what an ended run has left on this node."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from superloop.engine.control import deliveries
from superloop.engine.engine import Engine
from superloop.model.delivery import DeliveryState
from superloop.model.run import Run
from superloop.process import disk
from superloop.workspace import child_refs, delivery
from superloop.workspace.git import Git, GitFailed
from superloop.workspace.workspace import git_for


def unpublished(engine: Engine, run: Run) -> str | None:
    """Says what would be lost with the run's workspace, if anything."""
    try:
        return engine.workspace(run).unpublished(engine.runs.journal(run.id))
    except GitFailed as error:
        return f"it cannot be inspected ({error})"


def reason_to_keep(engine: Engine, run: Run, *, records: bool) -> str | None:
    if run.parent and engine.runs.is_unfinished(run.parent):
        return f"it is a part of run {run.parent}, which has not ended"
    if why := unpublished(engine, run):
        return f"{why} ({run.placement.workspace})"
    if records and run.awaits_pull:
        return "its pull request is still looked after"
    if records and engine.runs.is_needed(run.id):
        return "an unfinished run needs it"
    return None


def remove(engine: Engine, run: Run, *, records: bool) -> None:
    """Deletes the run's workspace, and with `records` the run too. In place, only private history goes."""
    if run.parent:
        with suppress(GitFailed):  # the target may be gone
            child_refs.delete(git_for(run), run)
    disk.remove(engine.home.work(run.id))
    if run.placement.variables_file:
        disk.remove(run.placement.variables_file)
    if records:
        disk.remove(run.placement.run_dir)
        engine.runs.forget(run.id, run.settings.name)
        if run.pull_key and not run.successor:
            engine.tracking.remove(run.pull_key)


def merged_branches(engine: Engine, runs: list[Run]) -> list[tuple[Run, str]]:
    """Lists the runs whose branches are no longer needed, each with the commit that its branch is at.

    Those are the merged ones, their forerunners, and the ones that hold no change.
    """
    states = deliveries.of_runs(engine, runs, exact=True)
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
        state = {}
        with suppress(OSError, ValueError):
            state = json.loads((home.runs / run_id / "state.json").read_bytes())
        folder = home.work(run_id)
        is_safe = state.get("ended_at") and (state.get("branch") or not state.get("changed"))
        if is_safe or not folder.exists():
            yield run_id, None
        else:
            why = f"it has no record, and had not delivered its work, so look through {folder} first"
            yield run_id, why


def remove_orphan(engine: Engine, run_id: str) -> None:
    for path in (
        engine.home.work(run_id),
        engine.home.path / "variables" / f"{run_id}.json",
        engine.home.runs / run_id,
    ):
        disk.remove(path)
