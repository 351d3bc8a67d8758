"""Tells a full disk from a command's own failure."""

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
