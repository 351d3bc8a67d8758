"""Holds the working folder and environment of whoever submits a run.

A server acts for others, so it cannot read these from its own process.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Caller:
    folder: Path
    variables: Mapping[str, str]
    is_remote: bool = False

    @classmethod
    def this_process(cls) -> Self:
        return cls(Path.cwd(), dict(os.environ))

    @cached_property
    def path(self) -> str:
        """The caller's PATH, with every entry made absolute."""
        return os.pathsep.join(
            str(self.absolute(entry)) for entry in os.get_exec_path(self.variables) if entry
        )

    def absolute(self, path: str | Path) -> Path:
        return Path(os.path.normpath(self.folder / os.path.expanduser(path)))
