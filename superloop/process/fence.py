"""Lets one job at a time touch a run's files: the one with the highest token.

Tokens fence Redis, not files. A job that was frozen past its lease could thaw and commit, so its
successor kills it first. Each job locks a file named for its token and pid, and leaves it behind.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from superloop.process.locks import is_locked


class Superseded(Exception):
    """A job with a higher token has been here."""


@contextmanager
def fence(folder: Path, token: int) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    own = folder / f"{token}.{os.getpid()}"
    with own.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        others = [path for path in folder.iterdir() if path != own]
        if any(int(path.stem) > token for path in others):
            raise Superseded
        for path in others:
            _evict(path)
        yield


def _evict(path: Path) -> None:
    while is_locked(path):
        with suppress(psutil.Error):
            holder = psutil.Process(int(path.suffix[1:]))
            # In another container that shares this home, the same pid is somebody else.
            if any(opened.path == str(path) for opened in holder.open_files()):
                holder.kill()
        time.sleep(0.01)
    path.unlink(missing_ok=True)
