"""Finds out, hunk by hunk, which of the changes between two commits a later commit still has."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from superloop.model.hunks import Fate, Hunk, fate_of
from superloop.workspace.git import Git

HEADER = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
LINE = re.compile(rb"[^\n]*\n|[^\n]+")
TEXT_MODES = ("100644", "100755")


class Entry(NamedTuple):
    path: str
    mode: str
    blob: str


@dataclass(frozen=True)
class Change:
    file: str
    fate: Fate
    shown: str
    """The change as a diff shows it."""


def changes(git: Git, before: str, after: str, later: str) -> Iterator[Change]:
    """Yields the changes from `before` to `after`, each with its fate in `later`. Each may be a tree."""
    earlier, restored = _differences(git, after, before)
    edited, created = _differences(git, after, later)
    for entry, old in earlier.items():
        if entry in edited:
            yield from _of_file(git, old, entry, edited[entry])
        else:
            yield Change(entry.path, Fate.KEPT, "")
    for path, old in restored.items():
        fate = Fate.KEPT
        if path in created:
            fate = Fate.UNDONE if created[path].blob == old.blob else Fate.REWRITTEN
        yield Change(path, fate, "The file is deleted.\n")


def _differences(git: Git, tree: str, other: str) -> tuple[dict[Entry, Entry | None], dict[str, Entry]]:
    """Returns what `other` has in place of each file of `tree` that differs, and its new files."""
    options = "--raw", "--no-abbrev", "--find-renames", "--no-rename-empty"
    words = iter(git.names("diff-tree", "-r", "-z", *options, tree, other))
    counterparts: dict[Entry, Entry | None] = {}
    only_there = {}
    for facts in words:
        mode, other_mode, blob, other_blob, status = facts.removeprefix(":").split()
        path = next(words)
        other_path = next(words) if status.startswith("R") else path
        theirs = Entry(other_path, other_mode, other_blob)
        if status == "A":
            only_there[path] = theirs
        else:
            counterparts[Entry(path, mode, blob)] = None if status == "D" else theirs
    return counterparts, only_there


def _of_file(git: Git, old: Entry | None, entry: Entry, new: Entry | None) -> Iterator[Change]:
    if new is None:
        yield Change(entry.path, Fate.REWRITTEN if old else Fate.UNDONE, "The file is added or changed.\n")
        return
    if old and old.path != entry.path:
        yield Change(entry.path, _fate(old.path, entry.path, new.path), f"It is renamed from {old.path}.\n")
    if old and old.mode != entry.mode:
        yield Change(entry.path, _fate(old.mode, entry.mode, new.mode), f"Its mode becomes {entry.mode}.\n")
    if old and old.blob == entry.blob:
        return
    content = _lines(git, entry)
    made, edits = _hunks(git, entry, content, old), _hunks(git, entry, content, new)
    if not made or edits is None:
        yield Change(entry.path, _fate(old and old.blob, entry.blob, new.blob), "Its content changes.\n")
        return
    distinct = {*(content or ())}
    for hunk in made:
        if b"".join(hunk.lines) == b"".join(hunk.other) + b"\n" and len(hunk.lines) == len(hunk.other):
            continue  # git ends a last line that conflicts with a newline, which is nobody's change
        lines = [b"-" + line for line in hunk.other] + [b"+" + line for line in hunk.lines]
        text = b"".join(line.removesuffix(b"\n") + b"\n" for line in lines).decode(errors="replace")
        yield Change(entry.path, fate_of(hunk, edits, distinct), f"@@ line {hunk.start + 1} @@\n{text}")


def _fate(before: object, after: object, later: object) -> Fate:
    if later == after:
        return Fate.KEPT
    return Fate.UNDONE if later == before else Fate.REWRITTEN


def _hunks(git: Git, entry: Entry, lines: list[bytes] | None, other: Entry | None) -> list[Hunk] | None:
    """Returns None if either version is not text."""
    if lines is None or other is None:
        return None if lines is None else [Hunk(0, lines, [])]
    other_lines = _lines(git, other)
    if other_lines is None:
        return None
    options = "--unified=0", "--inter-hunk-context=0", "--minimal", "--text"
    patch = git.raw("diff", "--no-ext-diff", "--no-textconv", "--no-color", *options, entry.blob, other.blob)
    hunks = []
    for number, count, other_number, other_count in HEADER.findall(patch):
        own, theirs = _span(number, count), _span(other_number, other_count)
        hunks.append(Hunk(own.start, lines[own], other_lines[theirs]))
    return hunks


def _span(number: bytes, count: bytes) -> slice:
    """A hunk's header gives the number of its first line or, if it has none, that of the line above."""
    length = int(count or 1)
    start = int(number) - bool(length)
    return slice(start, start + length)


def _lines(git: Git, entry: Entry) -> list[bytes] | None:
    if entry.mode not in TEXT_MODES:
        return None
    content = git.raw("cat-file", "blob", entry.blob)
    return None if b"\0" in content else LINE.findall(content)
