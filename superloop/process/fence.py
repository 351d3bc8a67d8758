"""Lets only one Celery job at a time touch a run's files: the one with the current lease token.

A token protects Redis, not files. A job that was suspended past its lease could wake and commit, so its
successor kills it first. Each job locks a file named for its token and pid, and leaves it behind.
"""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from superloop.process.locks import is_locked


@contextmanager
def fence(folder: Path, token: int, confirm: Callable[[], None]) -> Iterator[None]:
    """Kills any other job that holds the run's files, and holds them for the length of the block.

    `confirm` raises if `token` is stale. It is asked because a higher token may predate a Redis restore.
    """
    folder.mkdir(parents=True, exist_ok=True)
    own = folder / f"{token}.{os.getpid()}"
    with own.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        others = [path for path in folder.iterdir() if path != own]
        if any(int(path.stem) > token for path in others):
            confirm()
        for path in others:
            _kill_holder(path)
        yield


def _kill_holder(path: Path) -> None:
    while is_locked(path):
        with suppress(psutil.Error):
            holder = psutil.Process(int(path.suffix[1:]))
            # In another container that shares this home, the same pid is somebody else.
            if any(opened.path == str(path) for opened in holder.open_files()):
                holder.kill()
        time.sleep(0.01)
    path.unlink(missing_ok=True)
