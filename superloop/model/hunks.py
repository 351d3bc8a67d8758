"""Decides whether a change to a file's lines has survived later edits."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto


class Fate(Enum):
    KEPT = auto()
    REWRITTEN = auto()
    """The changed lines were edited further, moved, or put back in part."""
    UNDONE = auto()
    """The lines are again as they were before the change."""


@dataclass(frozen=True)
class Hunk:
    """One difference between a file and another version of it."""

    start: int
    """The index of the first of `lines` in the file."""
    lines: Sequence[bytes]
    other: Sequence[bytes]
    """What the other version has in their place."""

    @property
    def end(self) -> int:
        return self.start + len(self.lines)

    def distance_to(self, hunk: "Hunk") -> int:
        return max(self.start - hunk.end, hunk.start - self.end, 0)


def fate_of(change: Hunk, edits: Sequence[Hunk], lines_of_file: Container[bytes]) -> Fate:
    """`change` compares a file with an earlier version, and `edits` compare that file with a later one."""
    # Blank lines are all alike, so a diff may pair any two of them.
    has_text = any(line.strip() for line in (*change.lines, *change.other))
    added = {n: line for n, line in enumerate(change.lines, change.start) if line.strip() or not has_text}
    removed = [line for line in change.other if line.strip() or not has_text]

    deleted = [n for n in added if any(edit.start <= n < edit.end for edit in edits)]
    anywhere = _written(edits)
    in_its_place = _written(edit for edit in edits if change.distance_to(edit) == 0)
    # Among repeated lines, two diffs may show the same insertion in different places.
    nearby = _written(edit for edit in edits if change.distance_to(edit) < max(len(change.other), 1))
    is_back = bool(removed) and Counter(removed) <= nearby
    is_partly_back = any(line in (in_its_place if line in lines_of_file else anywhere) for line in removed)
    if not (deleted or is_back or is_partly_back):
        return Fate.KEPT

    is_gone = len(deleted) == len(added) and not (added and Counter(added.values()) <= anywhere)
    is_as_before = is_back or not (removed or any(line.strip() for line in in_its_place))
    return Fate.UNDONE if is_gone and is_as_before else Fate.REWRITTEN


def _written(edits: Iterable[Hunk]) -> Counter[bytes]:
    return Counter(line for edit in edits for line in edit.other)
