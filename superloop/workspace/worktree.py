"""Decides which changes in a clone's folder are the agent's work, and stores those as a git tree.

It uses superloop's own index and settings. Nothing that the agent does to its git can hide or forge a change.
"""

import hashlib
import json
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath

from superloop.model.globs import matches
from superloop.model.held_back import held_back_as
from superloop.model.run import Run
from superloop.process.disk import write_atomically
from superloop.workspace import checkout, filters
from superloop.workspace.excludes import CACHES
from superloop.workspace.git import Git, nul_joined, nul_split


class WorkTree:
    def __init__(self, git: Git, run: Run, setup_file: Path, private: list[str]) -> None:
        """`private` lists the files and folders that were copied in or that `--setup` made."""
        self._git, self._run, self._setup_file = git, run, setup_file
        self._private = {name.rstrip("/") for name in private}

    def tree(self) -> str:
        self._add(self._storable(self.pending()))
        if entries := [entry for _, entry in self._as_set_up().values()]:
            self._git("update-index", "-z", "--index-info", stdin=nul_joined(entries))
        return self._git("write-tree")

    def pending(self) -> list[str]:
        """Lists the work that is not in the index. After `tree`, that is what could not be stored."""
        changed, new = self._differences()
        set_up = self._as_set_up()
        changed = [name for name in changed if name not in set_up]
        return [*self._really_changed(changed), *self._not_held_back(new)]

    def follow(self, agents_index: set[str]) -> None:
        """Tracks an ignored file that the agent added by force, and drops one that it took out of git."""
        own = set(self._git.names("ls-files", "-z"))
        forced = [name for name in sorted(agents_index - own) if _is_file(self._git.folder / name)]
        self._add(self._storable(self._not_held_back([name for name in forced if not _is_cache(name)])))
        if dropped := own - agents_index:
            ignored = self._git.names("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
            names = nul_joined(dropped.intersection(ignored))
            self._git("update-index", "--force-remove", "-z", "--stdin", stdin=names)

    def record_setup(self) -> list[str]:
        """Notes how `--setup` left the tracked files that it changed, and lists them."""
        changed = set(self._really_changed(self._differences()[0])).difference(checkout.declared(self._git))
        entries = self._git.names("ls-files", "-z", "--stage") if changed else []
        by_name = {entry.partition("\t")[2]: entry for entry in entries}
        noted = {name: (_fingerprint(self._git.folder / name), by_name[name]) for name in sorted(changed)}
        write_atomically(self._setup_file, json.dumps(noted).encode())
        return [*noted]

    def untracked(self, since: float = 0) -> list[str]:
        """Lists the untracked files, and the folders that hold only those, that have changed since a time."""
        names = self._git.names("ls-files", "-z", "--others", "--directory")
        return [
            name for name in names if any(time > since for time in _change_times(self._git.folder / name))
        ]

    def is_private(self, name: str) -> bool:
        return not self._private.isdisjoint([name.rstrip("/"), *map(str, PurePath(name).parents)])

    def _differences(self) -> tuple[list[str], list[str]]:
        """Lists the tracked files that differ from the index, and the new files that are not ignored."""
        command = "ls-files", "-z", "-t", "--modified", "--others", "--exclude-standard"
        output = self._git.run(*command)
        if output.stderr:  # git passes over a folder that it cannot read, or takes its files for deleted
            _make_readable(self._git.folder)
            output = self._git.run(*command)
        tagged = dict.fromkeys(nul_split(output.stdout))
        return [line[2:] for line in tagged if line[0] != "?"], [
            line[2:] for line in tagged if line[0] == "?"
        ]

    def _as_set_up(self) -> dict[str, tuple[str, str]]:
        noted = json.loads(self._setup_file.read_bytes()) if self._setup_file.exists() else {}
        return {
            name: pair for name, pair in noted.items() if _fingerprint(self._git.folder / name) == pair[0]
        }

    def _really_changed(self, names: list[str]) -> list[str]:
        """Drops the files that are just as a checkout writes them, though git would now store them otherwise.

        That is so of a CRLF file that is older than its `text` attribute, or of a salted cipher.
        """
        folder = self._git.folder
        if not (files := [name for name in names if _is_file(folder / name)]):
            return names
        with tempfile.TemporaryDirectory(dir=self._setup_file.parent) as fresh:
            self._git.maybe("checkout-index", f"--prefix={fresh}/", "-z", "--stdin", stdin=nul_joined(files))
            same = {name for name in files if _fingerprint(folder / name) == _fingerprint(Path(fresh, name))}
        return [name for name in names if name not in same]

    def _not_held_back(self, new: list[str]) -> list[str]:
        git, run = self._git, self._run
        exists = cache(lambda name: (git.folder / name).exists())
        is_tracked = cache(lambda name: bool(git("--literal-pathspecs", "ls-files", "--", name)))

        def is_work(name: str) -> bool:
            if self.is_private(name):
                return False
            held = held_back_as(name, exists)
            return (
                held is None
                or is_tracked(held)
                or matches(run.target.from_folder(name), run.settings.may_edit)
            )

        return [*filter(is_work, new)]

    def _storable(self, names: list[str]) -> list[str]:
        """git lists a nested repository as a folder. One is stored only if it is a declared submodule."""
        if not names:
            return []
        refused = filters.unfiltered(self._git, self._run.work.base, names)
        declared = checkout.declared(self._git)
        is_loose = (name for name in names if name.endswith("/") and name[:-1] not in declared)
        refused_too = {*refused, *is_loose}
        return [name.rstrip("/") for name in names if name not in refused_too]

    def _add(self, names: list[str]) -> None:
        """A file that git refuses holds up no other. It stays pending, and the gate names it."""
        for name in names:
            _make_readable(self._git.folder / name, deep=False)
        command = "update-index", "--add", "--remove", "--replace", "-z", "--stdin"
        if names and self._git.maybe(*command, stdin=nul_joined(names)) is None:
            self._git("update-index", "--force-write-index")  # it raises if the fault is not a file's
            for name in names:
                # A file whose folder has become a file or a link can only be removed.
                gone = ["--force-remove"] if _is_beyond_link(self._git.folder, name) else []
                self._git.maybe(*command[:1], *gone, *command[1:], stdin=nul_joined([name]))


def _is_beyond_link(folder: Path, name: str) -> bool:
    return any((folder / parent).is_symlink() for parent in PurePath(name).parents[:-1])


def _is_file(path: Path) -> bool:
    return os.path.isfile(path) or os.path.islink(path)


def _is_cache(name: str) -> bool:
    return matches(name, CACHES)


def _fingerprint(path: Path) -> str:
    """Covers what git stores of a file: its content, and whether it is a link or is executable."""
    try:
        if path.is_symlink():
            return f"link {os.readlink(path)!a}"
        if not path.is_file():
            return "none"
        with path.open("rb") as content:
            return (
                f"{path.stat().st_mode & stat.S_IXUSR} {hashlib.file_digest(content, 'sha256').hexdigest()}"
            )
    except OSError:
        return "unreadable"


def _change_times(path: Path) -> Iterator[float]:
    """Yields when each file at or below `path` last changed, apart from caches."""
    if _is_cache(path.name) or path.name == ".cache":
        return
    with suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            for child in path.iterdir():
                yield from _change_times(child)
        else:
            yield path.lstat().st_ctime


def _make_readable(path: Path, *, deep: bool = True) -> None:
    with suppress(OSError):
        mode = path.lstat().st_mode
        wanted = stat.S_IRWXU if stat.S_ISDIR(mode) else stat.S_IRUSR
        if not stat.S_ISLNK(mode) and mode & wanted != wanted:
            path.chmod(mode | wanted)
        if deep and stat.S_ISDIR(mode):
            for child in path.iterdir():
                _make_readable(child)
