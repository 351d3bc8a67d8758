"""Defines `Workdir`, through which a workflow's action (`Flow.act`) reads and changes the run's files."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Protocol


class Workdir(Protocol):
    """A run's files. Names are relative to `folder`, so one elsewhere in the repository starts with `../`."""

    @property
    def folder(self) -> Path:
        """The working folder. What the action changes in it is committed."""

    @property
    def artifacts(self) -> Path:
        """The `artifacts/` folder in the run's folder, which is never committed."""

    @property
    def today(self) -> date: ...

    def write(self, file: Path, data: bytes) -> int:
        """Writes a file atomically, because a crash is not always undone, and returns its size."""

    def files_at(self, commit: str) -> list[str]: ...

    def changed_since(self, commit: str) -> list[str]: ...

    def patch_since(self, commit: str, files: Sequence[str]) -> bytes:
        """Returns the changes to `files` since `commit`, for `git apply` at the repository root."""

    def put_back(self, commit: str, files: Sequence[str]) -> bool:
        """Restores the files to `commit`. In an in-place run it undoes nothing, and returns False."""
