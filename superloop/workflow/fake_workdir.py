"""Defines a working folder for simulations, in which a commit is a dict of the files."""

import hashlib
import shutil
from collections.abc import Sequence
from datetime import date
from pathlib import Path

Files = dict[str, bytes]
MARKER = b"<<<<<<< HEAD\n"


class FakeWorkdir:
    """A `Workdir` whose history is kept in memory."""

    today = date(2030, 1, 1)

    def __init__(self, folder: Path, artifacts: Path) -> None:
        self.folder, self.artifacts = folder, artifacts
        self.commits: dict[str, Files] = {}

    def write(self, file: Path, data: bytes) -> int:
        file.parent.mkdir(parents=True, exist_ok=True)
        return file.write_bytes(data)

    def files_at(self, commit: str) -> list[str]:
        return sorted(self.commits[commit])

    def changed_since(self, commit: str) -> list[str]:
        then, now = self.commits[commit], self.commits[self.commit()]
        return sorted(name for name in {*then, *now} if then.get(name) != now.get(name))

    def patch_since(self, commit: str, files: Sequence[str]) -> bytes:
        return "\n".join(files).encode()

    def put_back(self, commit: str, files: Sequence[str]) -> bool:
        self.check_out(self.folder, self.commit(), commit, files)
        return True

    def commit(self) -> str:
        found = (file for file in sorted(self.folder.rglob("*")) if file.is_file())
        files = {str(file.relative_to(self.folder)): file.read_bytes() for file in found}
        name = hashlib.sha1(repr(files).encode()).hexdigest()
        self.commits[name] = files
        return name

    def check_out(self, folder: Path, commit: str, overlay_from: str, overlay: Sequence[str]) -> None:
        files = {name: data for name, data in self.commits[commit].items() if name not in overlay}
        files |= {name: data for name, data in self.commits[overlay_from].items() if name in overlay}
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for name, data in files.items():
            self.write(folder / name, data)

    def merge(self, base: str, theirs: str) -> list[str]:
        """Merges whole files into the folder, and returns those that both sides have changed differently."""
        old, ours, new = (self.commits[each] for each in (base, self.commit(), theirs))
        conflicts = []
        incoming = (name for name in {*old, *new} if new.get(name) not in (old.get(name), ours.get(name)))
        for name in sorted(incoming):
            if ours.get(name) != old.get(name):
                conflicts.append(name)
                sides = MARKER, ours.get(name, b""), b"=======\n", new.get(name, b""), b">>>>>>> theirs\n"
                self.write(self.folder / name, b"".join(sides))
            elif name in new:
                self.write(self.folder / name, new[name])
            else:
                (self.folder / name).unlink()
        return conflicts
