"""Finds the file and line of a workflow at which it went wrong."""

import linecache
import traceback
from collections.abc import Iterable
from pathlib import Path

from superloop.model.text import one_line


class ReplayFailed(Exception):
    def __init__(self, detail: str, step: str | None = None) -> None:
        """`step` is the stored step that no longer fits, if one is to blame."""
        super().__init__(detail)
        self.step = step


def place_of(error: BaseException, folder: Path | None) -> str:
    """Names the innermost line of an error's traceback that lies in `folder`, if one does."""
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if getattr(error, "filename", None) and getattr(error, "lineno", None):  # a fault of syntax
        frames.append((getattr(error, "filename"), getattr(error, "lineno")))  # noqa: B009
    return place_among(reversed(frames), folder)


def place_among(frames: Iterable[tuple[str, int]], folder: Path | None) -> str:
    for file, line in frames:
        if folder and Path(file).is_relative_to(folder):
            source = one_line(linecache.getline(file, line), 120)
            return f"{Path(file).relative_to(folder)}, line {line} (`{source}`): "
    return ""
