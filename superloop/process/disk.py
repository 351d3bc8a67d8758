"""Writing to a disk that may fill up, in a process that may die."""

import errno
import os
import shutil
from pathlib import Path

LEAST_ROOM_BYTES = 1 << 20
NO_SPACE = os.strerror(errno.ENOSPC)


def is_full(path: Path) -> bool:
    """Of the disk where `path` is, or would be made."""
    existing = next(place for place in (path, *path.parents) if place.exists())
    return shutil.disk_usage(existing).free < LEAST_ROOM_BYTES


def require_room(*paths: Path) -> None:
    for path in filter(is_full, paths):
        raise OSError(errno.ENOSPC, NO_SPACE, str(path))


def write_whole(file: Path, data: bytes) -> int:
    """A reader finds the old content or the new. There must be one writer at a time."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.new")
    draft.unlink(missing_ok=True)  # an agent may have left a link there
    size = draft.write_bytes(data)
    draft.replace(file)
    return size
