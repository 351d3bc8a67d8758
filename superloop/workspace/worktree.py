"""Decides which changes in a clone's folder are the agent's work, and stores those as a git tree.

It uses superloop's own index and settings, and takes from the agent's index only what `follow` lists.
"""

import json
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path, PurePath

from superloop.model.globs import matches
from superloop.model.held_back import held_back_as
from superloop.model.run import Run
from superloop.model.text import printable
from superloop.process.disk import is_beyond_link, remove, write_atomically
from superloop.workspace import checkout, file_state, filters, index
from superloop.workspace.excludes import CACHES
from superloop.workspace.git import Git, nul_joined, nul_split
from superloop.workspace.index import Index
from superloop.workspace.leaks import Leaks


class WorkTree:
    def __init__(self, git: Git, run: Run, setup_file: Path, private: list[str], leaks: Leaks) -> None:
        """`private` lists the files and folders that were copied in or that `--setup` made."""
        self._git, self._run, self._setup_file = git, run, setup_file
        self._leaks = leaks
        self._private = {name.rstrip("/") for name in private}

    def tree(self) -> str:
        self._store(self.pending())
        return self._git("write-tree")

    def unstorable(self) -> list[str]:
        """Stores the work, and lists what could not be stored."""
        if pending := self.pending():
            self._store(pending)
            return self.pending()
        return []

    def pending(self) -> list[str]:
        """Lists the work that is not in the index."""
        changed, new = self._differences()
        set_up = self._as_set_up()
        changed = [name for name in changed if name not in set_up]
        return [*self._really_changed(changed), *self._not_held_back(new)]

    def follow(self, difference: index.Difference) -> list[str]:
        """Copies forced adds, removals, modes, renormalized files and submodules from the agent's index.

        Returns the submodules that have moved.
        """
        git, (own, agents) = self._git, difference
        changed = {
            name: entry
            for name, entry in agents.items()
            if (name not in own or entry[1:] != own[name][1:]) and not is_beyond_link(git.folder, name)
        }
        if dropped := own.keys() - agents.keys():
            ignored = git.names("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
            self._forget(name for name in dropped if name in ignored or own[name].is_submodule)
        self._follow_modes(changed)
        forced = [name for name in changed if name not in own and not matches(name, CACHES)]
        again = self._not_held_back([name for name in forced if file_state.is_file(git.folder / name)])
        if any(PurePath(name).name == ".gitattributes" for name in changed):
            # `git add --renormalize` stores an unchanged file anew, as when it is now to be encrypted.
            renormalized = [name for name in changed if name in own and file_state.is_file(git.folder / name)]
            self._put(own, renormalized)
            again += renormalized
        self._add(self._storable(again))
        # A merge moves a submodule in the index, and leaves its checkout behind.
        behind = (
            {*own} - {*self._differences()[0]} if any(e.is_submodule for e in changed.values()) else set()
        )
        moved = [name for name, entry in changed.items() if entry.is_submodule and name in behind]
        self._put(agents, moved)
        return moved

    def discard(self, name: str) -> None:
        """Undoes a change that is in no tree, such as a new repository or a file with a secret."""
        remove(self._git.folder / name)
        self._git.maybe("checkout-index", "--quiet", "-z", "--stdin", stdin=nul_joined([name]))

    def untracked(self) -> list[str]:
        """Lists the new files that git does not ignore. A folder of dependencies is listed whole."""
        exists = cache(lambda name: (self._git.folder / name).exists())
        return [*dict.fromkeys(held_back_as(name, exists) or name for name in self._differences()[1])]

    def record_setup(self) -> list[str]:
        """Notes how `--setup` left the tracked files that it changed, and lists them."""
        changed = self._really_changed(self._differences()[0])
        own = index.read(self._git) if changed else {}
        noted = {
            name: (file_state.fingerprint(self._git.folder / name), own[name].line(name)) for name in changed
        }
        write_atomically(self._setup_file, json.dumps(noted).encode())
        return [*noted]

    def written_by_agents(self, set_up_at: float) -> list[str]:
        """Lists the untracked files and folders, less what is still as `--copy` or `--setup` left it."""
        folder, known = self._git.folder, self._run.work.left_out

        def is_theirs(name: str) -> bool:
            files = file_state.files_below(folder / name)
            return any(
                time > set_up_at or not self.is_private(str(file.relative_to(folder))) for file, time in files
            )

        untracked = self._git.names("ls-files", "-z", "--others", "--directory")
        return [printable(name) for name in untracked if printable(name) in known or is_theirs(name)]

    def is_private(self, name: str) -> bool:
        return not self._private.isdisjoint([name.rstrip("/"), *map(str, PurePath(name).parents)])

    def _store(self, pending: list[str]) -> None:
        self._add(self._storable(pending))
        if entries := [entry for _, entry in self._as_set_up().values()]:
            self._git("update-index", "-z", "--index-info", stdin=nul_joined(entries))

    def _follow_modes(self, changed: Index) -> None:
        """`git update-index --chmod` leaves the file itself as it was."""
        if not changed:
            return
        listed = self._git.names("ls-tree", "-r", "-z", self._run.work.commit)
        was_executable = {line.partition("\t")[2] for line in listed if line.startswith(index.EXECUTABLE)}
        for name, entry in changed.items():
            if (is_executable := entry.mode == index.EXECUTABLE) != (name in was_executable):
                file_state.set_executable(self._git.folder / name, is_executable)

    def _forget(self, names: Iterable[str]) -> None:
        self._git("update-index", "--force-remove", "-z", "--stdin", stdin=nul_joined(names))

    def _put(self, entries: Index, names: list[str]) -> None:
        """Writes entries into the index without their files' times, so that git reads those files again."""
        if names:
            self._git(
                "update-index",
                "-z",
                "--index-info",
                stdin=nul_joined(entries[name].line(name) for name in names),
            )

    def _differences(self) -> tuple[list[str], list[str]]:
        """Lists the tracked files that differ from the index, and the new files that are not ignored."""
        command = "ls-files", "-z", "-t", "--modified", "--others", "--exclude-standard"
        output = self._git.run(*command)
        if output.stderr:  # git passes over a folder that it cannot read, or takes its files for deleted
            file_state.make_readable(self._git.folder)
            output = self._git.run(*command)
        tagged = dict.fromkeys(nul_split(output.stdout))
        return [line[2:] for line in tagged if line[0] != "?"], [
            line[2:] for line in tagged if line[0] == "?"
        ]

    def _as_set_up(self) -> dict[str, tuple[str, str]]:
        noted = json.loads(self._setup_file.read_bytes()) if self._setup_file.exists() else {}
        return {
            name: pair
            for name, pair in noted.items()
            if file_state.fingerprint(self._git.folder / name) == pair[0]
        }

    def _really_changed(self, names: list[str]) -> list[str]:
        """Drops the files that are just as a checkout writes them, though git would now store them otherwise.

        That is so of a CRLF file that is older than its `text` attribute, or of a salted cipher.
        """
        folder = self._git.folder
        if not (files := [name for name in names if file_state.is_file(folder / name)]):
            return names
        with tempfile.TemporaryDirectory(dir=self._setup_file.parent) as fresh:
            self._git.maybe("checkout-index", f"--prefix={fresh}/", "-z", "--stdin", stdin=nul_joined(files))
            same = {
                name
                for name in files
                if file_state.fingerprint(folder / name) == file_state.fingerprint(Path(fresh, name))
            }
        return [name for name in names if name not in same]

    def _not_held_back(self, new: list[str]) -> list[str]:
        git, run = self._git, self._run
        exists = cache(lambda name: (git.folder / name).exists())
        is_tracked = cache(lambda name: bool(git("--literal-pathspecs", "ls-files", "--", name)))

        # What was tracked under another folder has only been moved.
        deleted = cache(
            lambda: {
                part for name in git.names("ls-files", "-z", "--deleted") for part in PurePath(name).parts
            }
        )

        def is_work(name: str) -> bool:
            if self.is_private(name):
                return False
            held = held_back_as(name, exists)
            if held is None or matches(run.target.from_folder(name), run.settings.may_edit):
                return True
            return is_tracked(held) or PurePath(held).name in deleted()

        return [*filter(is_work, new)]

    def _storable(self, names: list[str]) -> list[str]:
        """git lists a nested repository as a folder. One is stored only if it is a declared submodule."""
        if not names:
            return []
        refused = filters.unfiltered(self._git, self._run.work.base, names)
        declared = checkout.declared(self._git)
        is_loose = (name for name in names if name.endswith("/") and name[:-1] not in declared)
        refused_too = {*refused, *is_loose, *self._leaks.withhold(names)}
        return [name.rstrip("/") for name in names if name not in refused_too]

    def _add(self, names: list[str]) -> None:
        """A file that git refuses holds up no other. It stays pending, and the gate names it."""
        for name in names:
            if not is_beyond_link(self._git.folder, name):
                file_state.make_readable(self._git.folder / name, deep=False)
        command = "update-index", "--add", "--remove", "--replace", "-z", "--stdin"
        if names and self._git.maybe(*command, stdin=nul_joined(names)) is None:
            self._git("update-index", "--force-write-index")  # it raises if the fault is not a file's
            for name in names:
                # A file whose folder has become a file or a link can only be removed.
                gone = ["--force-remove"] if is_beyond_link(self._git.folder, name) else []
                self._git.maybe(*command[:1], *gone, *command[1:], stdin=nul_joined([name]))
