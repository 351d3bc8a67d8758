"""Hashes a folder's guarded files (tests and their configuration), to notice changes that git cannot.

A manual run has no git history, and that of an in-place run leaves out the ignored files.
"""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from superloop.model.globs import matches
from superloop.model.guarded import MANIFESTS, RUNNER_CONFIG, SOURCES, Guard, runner_part
from superloop.workspace.walk import files_in

FILE = "guarded.json"
# Tests also leave output in their folders, and builds leave copies of them.
BUILT = ("build", "dist", "target", "out", "site-packages", ".tox", ".nox")


def make(file: Path, folder: Path, commands: Sequence[str], protect: Sequence[str] = ()) -> None:
    file.write_text(json.dumps(_fingerprints(folder, commands, protect)))


def changed_files(
    file: Path, folder: Path, commands: Sequence[str], protect: Sequence[str] = ()
) -> list[str]:
    """Lists the guarded files that were changed or deleted since `make`, and new runner configuration."""
    before, now = json.loads(file.read_text()), _fingerprints(folder, commands, protect)
    added = [name for name in now if before and name not in before and matches(name, RUNNER_CONFIG)]
    return [
        *(name for name in before if before[name] != (now.get(name) or _fingerprint(folder / name))),
        *added,
    ]


def _fingerprints(folder: Path, commands: Sequence[str], protect: Sequence[str]) -> dict[str, str | None]:
    guard = Guard(commands, protect, (), set(), before=lambda name: _text(folder / name), after=lambda _: "")

    def is_guarded(name: str) -> bool:
        if matches(name, protect) or guard.is_script(name):
            return True
        decides = matches(name, [*RUNNER_CONFIG, *MANIFESTS]) or (
            guard.is_test(name) and matches(name, SOURCES)
        )
        return decides and not matches(name, BUILT)

    return {name: _fingerprint(folder / name) for name, _ in files_in(folder) if is_guarded(name)}


def _fingerprint(file: Path) -> str | None:
    if file.name in MANIFESTS:
        return hashlib.sha256(ascii(runner_part(file.name, _text(file))).encode()).hexdigest()
    with suppress(OSError), file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
    return None


def _text(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.is_file() else ""
