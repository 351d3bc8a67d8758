"""Keeps a node's disk and Redis from growing for ever. It works in a thread, so that it holds up no tick."""

import logging
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

from superloop.config.privacy import close_to_others
from superloop.engine.control import clean
from superloop.engine.control.holdings import Holdings
from superloop.engine.control.run_lock import locked
from superloop.engine.engine import Engine
from superloop.engine.steps.shared_baseline import MAX_AGE
from superloop.model.errors import Problem
from superloop.model.run import Run
from superloop.process import disk
from superloop.store.runs import only_readable

EVERY_SECONDS = 30
LISTING_SECONDS = 3600
"""With `keep-runs`, every stored run is read this often."""
MOST_LOG_BYTES = 5_000_000

log = logging.getLogger(__name__)


class Janitor:
    def __init__(self) -> None:
        self._thread, self._due = Thread(), 0.0
        self._workspaces: dict[str, tuple[float, int] | None] = {}
        """When each ended run ended and the bytes of its workspace, or None if that is to stay or is gone."""
        self._ended_at: dict[str, float] = {}
        """When each of this node's ended runs ended, as of `_listed_at`."""
        self._listed_at = 0.0
        self._has_closed_folders = False

    def start_if_due(self, engine: Engine) -> None:
        if time.monotonic() >= self._due and not self._thread.is_alive():
            self._due = time.monotonic() + EVERY_SECONDS
            self._thread = Thread(target=self.tidy, args=[engine], daemon=True)
            self._thread.start()

    def tidy(self, engine: Engine) -> None:
        for chore in (
            self._close_old_run_folders,
            self._remove_old_runs,
            self._remove_old_workspaces,
            _remove_old_starts,
            _empty_trash,
            _rotate_logs,
        ):
            try:
                chore(engine)
            except (Problem, OSError) as error:
                log.warning("Tidying up is left for later: %s", error)

    def _close_old_run_folders(self, engine: Engine) -> None:
        """Earlier releases left a run's folder in `--runs-dir` open to other users."""
        if self._has_closed_folders:
            return
        for run in only_readable(engine.runs.newest()):
            if run.settings.runs_dir and run.placement.node == engine.home.node:
                close_to_others(run.placement.run_dir)
        self._has_closed_folders = True

    def _remove_old_runs(self, engine: Engine) -> None:
        """Does what `clean --records` does, to this node's runs that ended more than `keep-runs` ago."""
        if not (keep := engine.config.keep_runs):
            return
        now = engine.redis.now()
        # A run that ends after a listing is not old until `keep` has passed, so the listing serves that long.
        if not 0 <= now - self._listed_at < min(keep, LISTING_SECONDS):
            own = (
                run for run in only_readable(engine.runs.newest()) if run.placement.node == engine.home.node
            )
            self._ended_at, self._listed_at = {run.id: run.ended_at for run in own if run.ended_at}, now
        old = [key for key, ended_at in self._ended_at.items() if ended_at < now - keep]
        runs = [*only_readable(engine.runs.many(old))]
        reasons = clean.reasons_to_keep(engine, runs, records=True)
        for run in runs:
            del self._ended_at[run.id]  # a run that is kept is looked at again after the next listing
            if run.id not in reasons:
                clean.remove(engine, run, records=True)

    def _remove_old_workspaces(self, engine: Engine) -> None:
        """Removes the oldest workspaces beyond `keep-workspaces-mb`. The newest stays whatever its size."""
        present = {folder.name for folder in engine.home.work("").glob("*/")}
        known = self._workspaces = {key: each for key, each in self._workspaces.items() if key in present}
        for run in only_readable(engine.runs.many(sorted(present - known.keys()))):
            if run.ended_at:
                known[run.id] = (
                    (run.ended_at, _size(engine.home.work(run.id))) if _may_go(engine, run) else None
                )
        total = 0
        for _, size, run_id in sorted(((*each, key) for key, each in known.items() if each), reverse=True):
            is_newest, total = total == 0, total + size
            if total > engine.config.keep_workspaces_mb * 1e6 and not is_newest:
                self._remove_workspace(engine, engine.runs.get(run_id))

    def _remove_workspace(self, engine: Engine, run: Run) -> None:
        """Empties a workspace. The folder stays, so that `clean` still sees to the rest of the run."""
        if run.parent and engine.runs.is_unfinished(run.parent):
            return
        self._workspaces[run.id], workspace = None, engine.workspace(run)
        with Holdings(engine) as holdings, locked(engine, run, log.info):
            if not holdings.last_copy(run, with_refs=False):
                workspace.invalidate()
                for each in workspace.folder.iterdir():
                    disk.remove(each)


def _may_go(engine: Engine, run: Run) -> bool:
    """True if the workspace may be removed. That of a run which has moved may be newer than its backup."""
    return run.placement.node == engine.home.node and not (
        run.settings.keep_workspace or run.settings.in_place
    )


def _size(folder: Path) -> int:
    total = 0
    for parent, folders, files in os.walk(folder):
        for name in (*folders, *files):
            with suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_blocks * 512
    return total


def _remove_old_starts(engine: Engine) -> None:
    for file in (engine.home.path / "starts").glob("*"):
        with suppress(FileNotFoundError):  # a job has just removed it
            if time.time() - file.stat().st_mtime > min(MAX_AGE, engine.config.keep_runs or MAX_AGE):
                file.unlink()


def _empty_trash(engine: Engine) -> None:
    """Removes what killed jobs have left in the trash."""
    for folder in engine.home.trash.glob("*"):
        with suppress(FileNotFoundError):  # that job is alive after all
            disk.remove(folder)


def _rotate_logs(engine: Engine) -> None:
    """Copies each long log and empties it in place, because its service keeps the file open."""
    for file in (engine.home.path / "logs").glob("*.log"):
        if file.stat().st_size > MOST_LOG_BYTES:
            shutil.copyfile(file, file.with_suffix(".log.1"))
            os.truncate(file, 0)
