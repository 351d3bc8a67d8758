"""What a workflow's local action may use."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Protocol


class Workdir(Protocol):
    """File names are relative to `folder`. One elsewhere in the repository starts with `../`."""

    @property
    def folder(self) -> Path:
        """The working folder. What the action changes in it is committed."""

    @property
    def artifacts(self) -> Path:
        """`artifacts/` in the run's folder, which is never committed."""

    @property
    def today(self) -> date: ...

    def write(self, file: Path, data: bytes) -> int:
        """In one move, because a crash is not always undone. Returns the size."""

    def files_at(self, commit: str) -> list[str]: ...

    def changed_since(self, commit: str) -> list[str]: ...

    def patch_since(self, commit: str, files: Sequence[str]) -> bytes:
        """For `git apply` at the repository's root."""

    def put_back(self, commit: str, files: Sequence[str]) -> bool:
        """Makes the files what they were at `commit`. False in place, where nothing is undone."""
