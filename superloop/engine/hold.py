"""A job's hold on its run: the lease kept alive, the files fenced, and Redis waited for."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from superloop.engine.engine import Engine
from superloop.model.errors import Unreachable
from superloop.model.run import Run
from superloop.model.text import one_line
from superloop.process.sweep import MARK
from superloop.store.lease import Lease, Stale
from superloop.workspace.workspace import Workspace

T = TypeVar("T")
BEAT_SECONDS = 0.2


def mark_of(run: Run) -> str:
    return f"{run.node}/run/{run.id}"


class Hold:
    def __init__(self, engine: Engine, lease: Lease, shutting_down: Callable[[], bool]) -> None:
        self.engine, self.lease, self.shutting_down = engine, lease, shutting_down
        self.run, self.journal = lease.run, lease.journal
        self.mark = mark_of(self.run)
        self.workspace = Workspace(self.run, engine.home.work(self.run.id), {MARK: self.mark})
        self.just_finished = ""
        self._stale, self._folder_is_behind = False, True

    def should_stop(self) -> bool:
        """Whether to end the command in hand. Raising Stale ends it too, and records nothing."""
        if self._stale:
            raise Stale
        return self.lease.stop is not None or self.shutting_down()

    def patiently(self, call: Callable[[], T]) -> T:
        """Waits out a Redis outage. At shutdown it gives up: results are on disk for a successor."""
        while True:
            try:
                return call()
            except Unreachable:
                if self.shutting_down():
                    raise
                time.sleep(BEAT_SECONDS)

    def now(self) -> float:
        return self.patiently(self.engine.redis.now)

    def save(self) -> None:
        self.patiently(self.lease.save)

    def rewind(self) -> None:
        """Undoes whatever the run's commit does not hold. In place, nothing is undone."""
        if not self.workspace.in_place and not self.workspace.is_at(self.run.commit):
            self.workspace.restore(f"{self.run.commit}")

    def tree(self) -> str:
        """The files as they are now, where they are likely to be those of the run's commit."""
        unchanged = self.workspace.is_at(self.run.commit)
        return self.workspace.tree_of(self.run.commit) if unchanged else self.workspace.tree()

    def write_folder(self) -> None:
        self.engine.write_folder(self.run, self.journal)
        self._folder_is_behind = False

    def attend(self) -> bool:
        """`should_stop`, while a command runs. The time is free, so the run's folder catches up in it."""
        if self._folder_is_behind:
            self.write_folder()
        return self.should_stop()

    def commit(self, tree: str, subject: str = "", *, squash: bool = False) -> None:
        run = self.run
        message = f"{one_line(subject or run.goal, 72)}\n\nsuperloop run {run.id}, step {run.job.step}"
        run.commit = self.workspace.snapshot(f"{run.commit}", tree, message, squash=squash)
        run.changed = tree != self.workspace.tree_of(run.base)

    @contextmanager
    def renewing(self) -> Iterator[None]:
        done = threading.Event()
        thread = threading.Thread(target=self._renew, args=[done], daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _renew(self, done: threading.Event) -> None:
        renewed = time.time()
        while not self._stale and not done.wait(BEAT_SECONDS):
            # The wall clock, because it alone goes on while a laptop sleeps.
            if self.lease.has_news or abs(time.time() - renewed) >= self.engine.config.pulse:
                with suppress(Unreachable):
                    try:
                        self.lease.renew()
                    except Stale:
                        self._stale = True
                    renewed = time.time()
