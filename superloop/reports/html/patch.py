"""Splits git's diff into files, and decides how much of each one the page has room for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from superloop.model.errors import Problem
from superloop.reports.html.markup import marked

OPTIONS = ("--raw", "-z", "--patch", "--find-renames")
"""With these options, git prints the diff that `files_of` reads."""
STATES = {"A": "added", "C": "added", "D": "deleted", "R": "renamed"}
KINDS = {"+": "added", "-": "removed", "@": "hunk", "\\": "hunk"}
ENTRY = re.compile(r":(\d+) (\d+) \w+ \w+ (?:([RC])\d*\0([^\0]+)|([A-Z])\d*)\0([^\0]+)\0")
NO_MODE = "000000"
MODES = {"100644": "now a plain file", "100755": "executable", "120000": "link", "160000": "submodule"}
LONGEST_LINE = 2000
LINE_BYTES = 30
"""The markup of one line takes about this many bytes."""
LEAST_SHARE = 3000
"""Less of a file than this is of no use, so a few files get this much rather than all getting less."""
GENERATED_PART = 10
"""Generated files have a room of their own, which is this many times smaller than that of the others."""


@dataclass(frozen=True)
class File:
    path: str
    state: str
    """One of added, deleted, renamed and changed."""
    old_path: str | None = None
    notes: tuple[str, ...] = ()
    """What the lines cannot show, such as a new mode."""
    added: int = 0
    removed: int = 0
    lines: tuple[str, ...] = ()
    generated: bool = False
    cut: bool = False

    @property
    def marked_lines(self) -> list[tuple[str, str]]:
        """Each line comes after its kind: hunk, added, removed, or empty for context."""
        return [(KINDS.get(line[:1], ""), line) for line in self.lines]


def files_of(diff: str) -> list[File]:
    """Reads the names from git's raw listing, where they are never quoted, and the lines from its patch."""
    entries, position = [], 0
    while entry := ENTRY.match(diff, position):
        entries.append(entry)
        position = entry.end()
    sections = re.split(r"(?:\A\0|\n)diff --git ", diff[position:].removesuffix("\n"))[1:]
    # A file that becomes a link has two sections, which begin with the same line.
    by_file = [[*same] for _, same in groupby(sections, lambda section: section.partition("\n")[0])]
    if len(by_file) != len(entries):
        raise Problem(f"git listed {len(entries)} files, and printed a patch for {len(by_file)}.")
    return [_file(entry, own) for entry, own in zip(entries, by_file, strict=True)]


def _file(entry: re.Match[str], sections: list[str]) -> File:
    old_mode, new_mode, moved, old_path, letter, path = entry.groups()
    lines, notes = [], []
    for section in sections:
        header, start, hunks = section.partition("\n@@")
        if hunks:
            lines += (start + hunks).split("\n")[1:]
        if "\nBinary files " in header:
            notes = ["binary"]
    if new_mode not in (old_mode, NO_MODE) and (old_mode, new_mode) != (NO_MODE, "100644"):
        notes.append(MODES.get(new_mode, new_mode))
    return File(
        path=path,
        state=STATES.get(moved or letter, "changed"),
        old_path=old_path,
        notes=tuple(notes),
        added=sum(line.startswith("+") for line in lines),
        removed=sum(line.startswith("-") for line in lines),
        lines=tuple(lines),
    )


def fitted(files: list[File], room: int) -> list[File]:
    """Cuts the files down to about `room` bytes of the page, and puts the generated ones last."""
    written = _shared([file for file in files if not file.generated], room)
    generated = _shared([file for file in files if file.generated], room // GENERATED_PART)
    return [*written, *generated]


def _shared(files: list[File], room: int) -> list[File]:
    """Gives each file an equal share. The small ones go first, and leave what they spare to the large."""
    smallest_first = sorted(files, key=lambda file: sum(LINE_BYTES + len(line) for line in file.lines))
    kept = {}
    for done, file in enumerate(smallest_first):
        share = min(room, max(LEAST_SHARE, room // (len(files) - done)))
        lines = tuple(_first_lines(file, share))
        room -= sum(map(_bytes_of, lines))
        kept[file.path] = replace(file, lines=lines, cut=file.cut or lines != file.lines)
    return [kept[file.path] for file in files]


def _first_lines(file: File, room: int) -> Iterator[str]:
    for whole in file.lines:
        line = whole if len(whole) <= LONGEST_LINE else f"{whole[:LONGEST_LINE]}…"
        room -= _bytes_of(line)
        if room < 0:
            return
        yield line


def _bytes_of(line: str) -> int:
    return LINE_BYTES + len(marked(line).encode())
