"""Reads a git index."""

from collections.abc import Iterable
from typing import NamedTuple

from superloop.workspace.git import Git

EXECUTABLE, LINK, SUBMODULE = "100755", "120000", "160000"
HIDDEN, UNMERGED = "S", "M"


class Entry(NamedTuple):
    tag: str
    """The letter that `git ls-files -t` gives the file."""
    mode: str
    object: str

    @property
    def is_submodule(self) -> bool:
        return self.mode == SUBMODULE

    def line(self, name: str) -> str:
        """Writes the entry for `git update-index --index-info`."""
        return f"{self.mode} {self.object}\t{name}"


Index = dict[str, Entry]


class Difference(NamedTuple):
    """Holds the entries in which superloop's index and an agent's differ."""

    own: Index
    agents: Index


def read(git: Git) -> Index:
    return _parsed(_lines(git))


def with_modes(git: Git, *modes: str) -> Index:
    return _parsed(line for line in _lines(git) if line.startswith(modes, 2))


def difference(own: Git, agents: Git) -> Difference:
    ours, theirs = set(_lines(own)), set(_lines(agents))
    return Difference(_parsed(sorted(ours - theirs)), _parsed(sorted(theirs - ours)))


def _lines(git: Git) -> list[str]:
    return git.names("ls-files", "-z", "-t", "--stage")


def _parsed(lines: Iterable[str]) -> Index:
    parts = (line.partition("\t") for line in lines)
    return {name: Entry(*facts.split()[:3]) for facts, _, name in parts}
