"""Keeps other users out of superloop's own folders. What is inside them keeps its usual modes."""

import stat
from contextlib import suppress
from pathlib import Path

OTHERS = stat.S_IRWXG | stat.S_IRWXO


def private_folder(folder: Path) -> Path:
    """Makes a folder that only its owner can open, or closes one that exists. Its parents are left open."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    close_to_others(folder)
    return folder


def close_to_others(path: Path) -> None:
    """A link is left alone, since it may lead to a shared folder. So is a file system that has no modes."""
    with suppress(OSError):
        mode = path.lstat().st_mode
        if mode & OTHERS and not stat.S_ISLNK(mode):
            path.chmod(stat.S_IMODE(mode) & ~OTHERS)
