"""Finds the paths on disk that a glob names, as git reads a `:(glob)` pathspec."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from superloop.model.globs import matches, parts_of


def expand(folder: Path, glob: str) -> list[Path]:
    """Lists the files and folders that match. The glob starts at `folder`, unless it is absolute."""
    found = [Path("/") if glob.startswith("/") else folder]
    parts = parts_of(glob)
    if parts[-1:] == ["**"]:
        parts[-1] = "*"  # a folder takes in all that is below it
    for part in parts:
        found = [path for parent in found for path in _below(parent, part)]
    is_wanted = os.path.isdir if glob.endswith("/") else os.path.exists
    return sorted(set(filter(is_wanted, found)))


def _below(parent: Path, part: str) -> Iterator[Path]:
    if part == "**":
        for below, folders, _ in os.walk(parent):
            folders[:] = [name for name in folders if name != ".git"]
            yield Path(below)
    elif not re.search(r"[*?[\\]", part):
        yield parent / part
    else:
        _, folders, files = next(os.walk(parent), ("", [], []))
        yield from (parent / name for name in [*folders, *files] if matches(name, [f"/{part}"]))
