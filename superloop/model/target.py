"""Defines the target: the repository or folder that a run works on."""

import posixpath

from superloop.model.stored import StoredValue


class Target(StoredValue, frozen=True):
    location: str
    """A repository's root, a git URL, or the folder of an in-place run."""
    is_url: bool = False
    folder: str = ""
    """The folder to work in, relative to the repository's root."""
    branch: str | None = None
    """The base branch, which `merge` goes into."""
    ref: str | None = None
    """The ref of a URL through which the starting commit can be fetched."""

    def from_root(self, file: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, file))

    def from_folder(self, file: str) -> str:
        if not self.folder:  # this is asked of every file of a repository, and `relpath` is slow
            return posixpath.normpath(file)
        return posixpath.relpath(f"/{file}", f"/{self.folder}")

    def __str__(self) -> str:
        return f"{self.location}/{self.folder}" if self.folder else self.location
