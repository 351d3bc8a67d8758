"""Holds what one job works with: its lease on the run, the run's workspace, and the reasons to stop."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from superloop.engine.engine import Engine
from superloop.model.ending import Cause, Ending
from superloop.model.errors import Unreachable
from superloop.process.sweep import MARK
from superloop.store.lease import Lease, Stale
from superloop.workspace.workspace import git_for

T = TypeVar("T")
RETRY_SECONDS = 0.2


def run_mark(node: str, run_id: str) -> str:
    """Returns the mark in the environment of every process that is started for a run."""
    return f"{node}/run/{run_id}"


class JobContext:
    def __init__(self, engine: Engine, lease: Lease, shutting_down: Callable[[], bool]) -> None:
        self.engine, self.lease, self.shutting_down = engine, lease, shutting_down
        self.run, self.journal = lease.run, lease.journal
        self.mark = run_mark(self.run.placement.node, self.run.id)
        self.workspace = engine.workspace(self.run, git_for(self.run, {MARK: self.mark}, self.should_stop))
        self._folder_is_behind = True

    def should_stop(self) -> bool:
        """Tells whether to stop the running command. A lost lease raises Stale, so nothing is recorded."""
        if self.lease.is_stale:
            raise Stale
        return self.lease.stop is not None or self.shutting_down()

    def poll(self) -> bool:
        """Works like `should_stop` while a command runs, and meanwhile updates the run's folder."""
        if self._folder_is_behind:
            with suppress(FileNotFoundError):  # somebody is deleting it just now
                self.write_folder()
        return self.should_stop()

    def cut_short(self) -> Ending:
        """Says why a command ended before it had finished."""
        if self.lease.stop:
            return Ending(cause=Cause.STOPPED, detail="It was stopped on request.")
        if self.shutting_down():
            return Ending(cause=Cause.KILLED, detail="Its worker was shut down.")
        return Ending(cause=Cause.KILLED, detail="Its process was killed, or its worker died.")

    def with_redis(self, call: Callable[[], T]) -> T:
        """Repeats a call until Redis answers. At shutdown it gives up, since results are on disk."""
        while True:
            try:
                return call()
            except Unreachable:
                if self.shutting_down():
                    raise
                time.sleep(RETRY_SECONDS)

    def warn(self, warning: str) -> None:
        """Notes, once, something that the user should know before trusting the work."""
        if warning not in self.run.work.warnings:
            self.run.work.warnings.append(warning)
            self.lease.log(warning)

    def now(self) -> float:
        return self.with_redis(self.engine.redis.now)

    def save(self) -> None:
        self.with_redis(self.lease.save)

    def write_folder(self) -> None:
        self.engine.write_folder(self.run, self.journal)
        self._folder_is_behind = False
