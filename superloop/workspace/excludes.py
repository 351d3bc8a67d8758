"""Writes the patterns of files that a checkout's git is to ignore."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

# What merely running code leaves behind. It is never an agent's work, even where nothing ignores it.
CACHES = ("__pycache__", "*.pyc", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store")
MAX_LISTED = 2000


def literal(path: str) -> str:
    """Returns a gitignore pattern that matches exactly this path."""
    return "/" + re.sub(r"([][*?\\ ])", r"\\\1", path).replace("\n", "?")


def exclude(git_dir: Path, patterns: Iterable[str]) -> None:
    (git_dir / "info").mkdir(exist_ok=True)
    with (git_dir / "info/exclude").open("ab") as stream:
        stream.write(os.fsencode("".join(f"\n{pattern}" for pattern in patterns)))


def exclude_files(git_dir: Path, names: Sequence[str]) -> None:
    """Has git ignore these paths. Many patterns make git slow, so a long list keeps only its folders."""
    exclude(git_dir, (literal(name) for name in names if name.endswith("/") or len(names) <= MAX_LISTED))
