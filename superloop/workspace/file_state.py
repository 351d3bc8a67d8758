"""Looks at the files of a workspace without git: what they hold, and whether they can be read."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from superloop.model.globs import matches
from superloop.workspace.excludes import CACHES
from superloop.workspace.git import Git


def is_file(path: Path) -> bool:
    """To git, a link is a file wherever it leads."""
    return os.path.isfile(path) or os.path.islink(path)


def fingerprint(path: Path) -> str:
    """Covers what git stores of a path: its content and kind or, of a submodule, its commit."""
    try:
        if path.is_symlink():
            return f"link {os.readlink(path)!a}"
        if (path / ".git").exists():
            return f"commit {Git(path).maybe('rev-parse', 'HEAD')}"
        if not path.is_file():
            return "none"
        with path.open("rb") as content:
            return (
                f"{path.stat().st_mode & stat.S_IXUSR} {hashlib.file_digest(content, 'sha256').hexdigest()}"
            )
    except OSError:
        return "unreadable"


def files_below(path: Path) -> Iterator[tuple[Path, float]]:
    """Yields each file at or below `path`, apart from caches, with the time when it last changed."""
    if matches(path.name, [*CACHES, ".cache"]):
        return
    with suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            for child in path.iterdir():
                yield from files_below(child)
        else:
            yield path, path.lstat().st_ctime


def set_executable(path: Path, wanted: bool) -> None:
    if path.is_file() and not path.is_symlink():
        mode = path.stat().st_mode
        path.chmod(mode | stat.S_IXUSR if wanted else mode & ~0o111)


def make_readable(path: Path, *, deep: bool = True) -> None:
    with suppress(OSError):
        mode = path.lstat().st_mode
        wanted = stat.S_IRWXU if stat.S_ISDIR(mode) else stat.S_IRUSR
        if not stat.S_ISLNK(mode) and mode & wanted != wanted:
            path.chmod(mode | wanted)
        if deep and stat.S_ISDIR(mode):
            for child in path.iterdir():
                make_readable(child)
