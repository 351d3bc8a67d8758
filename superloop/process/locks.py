"""Takes and tests file locks, which the kernel frees when their holder dies."""

import fcntl
from pathlib import Path
from typing import IO


def try_lock(file: IO[str] | int, mode: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(path: Path) -> bool:
    try:
        with path.open() as file:
            return not try_lock(file, fcntl.LOCK_SH)
    except FileNotFoundError:
        return False
