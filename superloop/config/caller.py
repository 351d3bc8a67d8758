"""Holds the working folder and environment of whoever submits a run.

A server acts for others, so it cannot read these from its own process.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from superloop.model.arguments import require_text
from superloop.model.errors import BadInput
from superloop.model.text import one_line

NO_FOLDER = Path("/(give a full path on the server)")
"""The folder of a caller on another machine, who has none here."""
MAX_NAME_BYTES, MAX_PATH_BYTES = 255, 4095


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


def require_usable(path: str, folder: Path, setting: str) -> None:
    """Refuses a path that no file can have, or a relative one if there is no folder for it to start at."""
    require_text(path, (setting,))
    full, shown = os.fsencode(os.path.expanduser(path)), f"{setting}: {one_line(path, 80)}"
    if folder == NO_FOLDER and not os.path.isabs(full):
        raise BadInput(f"{shown} is a relative path. Give a full path on the server.")
    if len(full) > MAX_PATH_BYTES or max(map(len, full.split(b"/"))) > MAX_NAME_BYTES:
        raise BadInput(
            f"{shown} is too long. A path has at most {MAX_PATH_BYTES} bytes, and a name {MAX_NAME_BYTES}."
        )
