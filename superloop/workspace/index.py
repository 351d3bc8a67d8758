"""Reads a git index."""

from typing import NamedTuple

from superloop.workspace.git import Git

EXECUTABLE, SUBMODULE = "100755", "160000"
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


def read(git: Git) -> Index:
    lines = (line.partition("\t") for line in git.names("ls-files", "-z", "-t", "--stage"))
    return {name: Entry(*facts.split()[:3]) for facts, _, name in lines}
