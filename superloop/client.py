"""Offers the verbs of the command line to Python, over the same application layer."""

import builtins
import inspect
import logging
import time
from collections.abc import Callable
from functools import wraps
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeVar

from superloop.api import finishing, merging, runs, steering, submitting, successors
from superloop.api.models import RunInfo, Usage
from superloop.api.session import Session
from superloop.config.home import Home
from superloop.config.layers import normalised
from superloop.model.arguments import refuse_unknown
from superloop.model.durations import timeout_seconds
from superloop.model.status import Stop

__all__ = ["Client", "RunInfo", "Usage"]

T = TypeVar("T")


def _with_known_keywords(cls: type[T]) -> type[T]:
    """Has each method suggest the nearest keyword to an unknown one. Its `options` are checked later."""

    def checked(method: Callable[..., object]) -> Callable[..., object]:
        known = [*inspect.signature(method).parameters][1:]

        @wraps(method)
        def call(*arguments: object, **keywords: object) -> object:
            if "options" not in known:
                refuse_unknown(keywords, known)
            return method(*arguments, **keywords)

        return call

    for name, method in inspect.getmembers(cls, inspect.isfunction):
        setattr(cls, name, checked(method))
    return cls


@_with_known_keywords
class Client:
    """A run is named by its id, a unique start of that, its name, or its `RunInfo`."""

    def __init__(self, home: str | PathLike[str] | None = None, redis_url: str | None = None) -> None:
        """The defaults are `SUPERLOOP_HOME` and `SUPERLOOP_REDIS_URL`."""
        self._home = Home(Path(home).expanduser().resolve()) if home else Home.from_environment()
        self._redis_url = redis_url

    def submit(self, goal: str, **options: object) -> RunInfo:
        """Takes the options of `start`, such as `max_calls`, and starts the local stack if need be."""
        with self._session() as session:
            return submitting.start(session, goal, _options(options)).info

    def submit_batch(
        self, file: str | PathLike[str], *, again: bool = False, tag: str | None = None, **options: object
    ) -> builtins.list[RunInfo]:
        """Submits a file's open entries, all or nothing, with the options of `start` as their defaults."""
        with self._session() as session:
            batch = submitting.submit_batch(session, Path(file), _options(options), tag=tag, again=again)
            return runs.listing(session, batch=batch.id) if batch.id else []

    def get(self, run: str | RunInfo) -> RunInfo:
        with self._session() as session:
            return runs.info(session, _name(run))

    def list(self, *, limit: int = 50, batch: str | None = None) -> builtins.list[RunInfo]:
        """Lists the newest runs first, or a batch's runs in their order."""
        with self._session() as session:
            return runs.listing(session, limit=limit, batch=batch)

    def wait(self, run: str | RunInfo, timeout: float | str | None = None) -> RunInfo:
        """Waits until the run has ended, or is BLOCKED with no wake-up time. It may raise TimeoutError."""
        deadline = time.monotonic() + timeout_seconds(timeout)
        with self._session() as session:
            row = runs.wait(session, _name(run), deadline)
            if not row.at_rest:
                raise TimeoutError(f"Run {row.info.id} is still {row.info.status}.")
            return runs.info(session, row.info.id)

    def diff(self, run: str | RunInfo, *, stat: bool = False, since_last: bool = False) -> bytes:
        """Returns the change so far as a patch for `git apply`, or with `stat` a summary."""
        with self._session() as session:
            return runs.diff(session, _name(run), stat=stat, since_last=since_last)

    def answer(self, run: str | RunInfo, choice: str, *, note: str | None = None) -> RunInfo:
        with self._session() as session:
            return steering.answer(session, _name(run), choice, note).info

    def resume(self, run: str | RunInfo, *, note: str | None = None, **options: object) -> RunInfo:
        """Does what `continue` does, and takes its options, such as `max_calls`."""
        with self._session() as session:
            return steering.resume(session, _name(run), note, _options(options)).info

    def tell(self, run: str | RunInfo, text: str) -> RunInfo:
        with self._session() as session:
            return steering.tell(session, _name(run), text).info

    def pause(self, run: str | RunInfo) -> RunInfo:
        """A run on another node is only asked to stop, so `wait` for it."""
        with self._session() as session:
            return steering.stop(session, _name(run), Stop.PAUSE).info

    def cancel(self, run: str | RunInfo) -> RunInfo:
        """A run on another node is only asked to stop, so `wait` for it."""
        with self._session() as session:
            return steering.stop(session, _name(run), Stop.CANCEL).info

    def retry(self, run: str | RunInfo, *, note: str | None = None, **options: object) -> RunInfo:
        """Returns the new run. It takes the options of `retry`, such as `check`."""
        with self._session() as session:
            return successors.retry(session, _name(run), note, _options(options)).info

    def revise(
        self, run: str | RunInfo, feedback: str, *, check: str | builtins.list[str] | None = None
    ) -> RunInfo:
        """Returns the new run. `check` is added to the old run's checks."""
        with self._session() as session:
            checks = [check] if isinstance(check, str) else check or []
            return successors.revise(session, _name(run), feedback, checks).info

    def update(self, run: str | RunInfo) -> RunInfo:
        """Returns the new run, or the same one if it needs no update."""
        with self._session() as session:
            return runs.info(session, next(successors.update(session, [_name(run)])).info.id)

    def accept(self, run: str | RunInfo) -> RunInfo:
        with self._session() as session:
            return runs.info(session, steering.accept(session, _name(run)).info.id)

    def summary(self, run: str | RunInfo) -> str:
        with self._session() as session:
            return finishing.summary(session, _name(run))

    def merge(self, run: str | RunInfo, *, into: str | None = None, squash: bool = False) -> str:
        """Returns the commit that the branch which was merged into is now at."""
        with self._session() as session:
            return merging.merge(session, _name(run), into, squash=squash).commit

    def _session(self) -> Session:
        return Session(self._home, warn=logging.getLogger("superloop").warning, redis_url=self._redis_url)


def _name(run: str | RunInfo) -> str:
    return run if isinstance(run, str) else run.id


def _options(given: dict[str, object]) -> dict[str, Any]:
    options = normalised(given, "options")
    return {key: fspath(value) if isinstance(value, PathLike) else value for key, value in options.items()}
