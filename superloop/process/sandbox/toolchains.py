"""Finds what the programs on a PATH need, such as their virtual environment, and nothing else beside them."""

import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from superloop.process.sandbox import system
from superloop.process.sandbox.links import follow, is_within

PROGRAM_FOLDERS = ("bin", "sbin", "shims", "condabin")
MARKERS = ("pyvenv.cfg", "conda-meta", "lib", "libexec", "pkg/tool", "tools/image", "installs")
"""A folder with one of these beside its programs is an installation, which is needed whole."""
PARTS = (
    "bin",
    "shims",
    "lib",
    "libexec",
    "versions",
    "version",
    "plugins",
    "pyenv.d",
    "installs",
    "Cellar",
    "opt",
)
"""Of a folder that holds other things too, such as ~/.local or pyenv's checkout, only these are taken."""


def on_path(path: str, private: tuple[Path, ...]) -> tuple[Path, ...]:
    """Lists the folders and files. None of the `private` folders is ever taken whole."""
    folders = [folder for folder in path.split(os.pathsep) if os.path.isabs(folder) and os.path.isdir(folder)]
    return _cached(tuple((folder, os.stat(folder).st_mtime_ns) for folder in folders), private)


def of_programs(files: Iterable[str], private: tuple[Path, ...]) -> tuple[Path, ...]:
    return _cached(tuple((file, os.stat(file).st_mtime_ns) for file in files), private)


def holds_any(folder: Path, private: Iterable[Path]) -> bool:
    real = os.path.realpath(folder)
    return any(is_within(str(each), real) for each in private)


@lru_cache(maxsize=64)
def _cached(dated: tuple[tuple[str, int], ...], private: tuple[Path, ...]) -> tuple[Path, ...]:
    found: dict[Path, None] = {}
    left = [Path(path) for path, _ in dated]
    while left:
        path = left.pop()
        if path in found or not path.exists() or holds_any(path, private):
            continue
        found[path] = None
        if not _is_system(real := path.resolve()):
            left += _installation_of(real, private)
        if path.is_dir() and (path.name in PROGRAM_FOLDERS or str(path) in dict(dated)):
            left += _links_out_of(real, real.stat().st_mtime_ns)
    return tuple(path for path in sorted(found) if not _is_covered(path, found))


def _installation_of(real: Path, private: tuple[Path, ...]) -> list[Path]:
    """Lists the other folders that a program, or a folder of programs, needs."""
    if modules := [folder for folder in real.parents if folder.name == "node_modules"]:
        return modules[-1:]
    programs = real if real.is_dir() else real.parent
    if programs.name not in PROGRAM_FOLDERS:
        return []
    prefix = programs.parent
    if (programs / "rustup").exists():
        return [Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")]
    if prefix in private or not any((prefix / marker).exists() for marker in MARKERS):
        return []
    if prefix.name == ".local" or (prefix / ".git").exists() or holds_any(prefix, private):
        return [prefix / part for part in PARTS]
    return [prefix, programs]


@lru_cache(maxsize=256)
def _links_out_of(folder: Path, changed_at: int) -> list[Path]:
    """Lists the links to programs that are neither in this folder nor part of the system."""
    links = (entry.path for entry in os.scandir(folder) if entry.is_symlink() and entry.is_file())
    ways = {link: follow(link) for link in links}
    return [
        Path(link)
        for link, (real, passed) in ways.items()
        if not all(_is_system(place) or is_within(place, str(folder)) for place in (real, *passed))
    ]


def _is_system(path: Path | str) -> bool:
    return any(is_within(str(path), folder) for folder in system.FOLDERS)


def _is_covered(path: Path, found: dict[Path, None]) -> bool:
    return path == path.resolve() and (_is_system(path) or any(parent in found for parent in path.parents))
