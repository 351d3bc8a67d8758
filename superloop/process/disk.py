"""Detects a full disk, and writes files so that a crash never leaves one half written."""

import errno
import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path, PurePath
from threading import Thread

LEAST_ROOM_BYTES = 1 << 20
NO_SPACE = os.strerror(errno.ENOSPC)


def is_full(path: Path) -> bool:
    """Returns True if the disk where `path` is, or would be made, has almost no room left."""
    existing = next(place for place in (path, *path.parents) if place.exists())
    return shutil.disk_usage(existing).free < LEAST_ROOM_BYTES


def require_room(*paths: Path) -> None:
    for path in filter(is_full, paths):
        raise OSError(errno.ENOSPC, NO_SPACE, str(path))


def write_atomically(file: Path, data: bytes, *, private: bool = False, sync: bool = False) -> int:
    """Replaces a file so that a reader finds the old content or the new, and returns the size.

    A private file may have several writers. Any other must have one at a time, and in return the next write
    clears away the draft that a crash left.
    """
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.{os.getpid() if private else 'new'}")
    draft.unlink(missing_ok=True)  # an agent may have left a link there
    draft.touch(0o600 if private else 0o666)
    with draft.open("wb") as stream:
        stream.write(data)
        if sync:
            stream.flush()
            os.fsync(stream.fileno())
    draft.replace(file)
    return len(data)


def write_if_changed(file: Path, data: bytes) -> None:
    """Replaces a file atomically, unless it is a plain file that holds just this."""
    is_plain = file.is_file() and not file.is_symlink()
    if not is_plain or file.stat().st_size != len(data) or file.read_bytes() != data:
        write_atomically(file, data)


def remove(folder: Path) -> None:
    """Deletes a folder or file. Some tools leave read-only folders, which are made writable first."""
    if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
        folder.unlink()
    for parent, children, _ in os.walk(folder):
        for child in (Path(parent, name) for name in children):
            if not child.is_symlink() and not os.access(child, os.R_OK | os.W_OK | os.X_OK):
                child.chmod(0o700)
    if folder.exists():
        shutil.rmtree(folder)


def remove_soon(folder: Path, trash: Path) -> None:
    """Moves a folder into `trash`, where a thread deletes it. That can take longer than filling it."""
    try:
        trash.mkdir(exist_ok=True)
        moved = folder.rename(trash / secrets.token_hex(8))
    except OSError:  # the trash is on another disk, or the disk is full
        remove(folder)
    else:
        Thread(target=_remove_if_possible, args=[moved], daemon=True).start()


def _remove_if_possible(folder: Path) -> None:
    with suppress(OSError):  # the janitor empties the trash too
        remove(folder)


def remove_links(folder: Path) -> None:
    """Deletes all below a folder that is no plain file or folder, so that nothing leads out or hangs."""
    if folder.is_symlink() or not folder.is_dir():
        remove(folder)
        return
    left = [str(folder)]
    while left:
        if not os.access(current := left.pop(), os.R_OK | os.W_OK | os.X_OK):
            os.chmod(current, 0o700)
        for entry in os.scandir(current):
            if entry.is_dir(follow_symlinks=False):
                left.append(entry.path)
            elif not entry.is_file(follow_symlinks=False):
                os.unlink(entry.path)


def is_beyond_link(folder: Path, name: str) -> bool:
    """Returns True if a name, taken from `folder`, could lead out of it before its last part."""
    path = PurePath(name)
    is_odd = path.is_absolute() or ".." in path.parts
    return is_odd or any((folder / parent).is_symlink() for parent in path.parents[:-1])
