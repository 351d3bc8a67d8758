"""Finds and ends processes by a mark that we put in their environment."""

import time
from contextlib import suppress

import psutil

MARK = "SUPERLOOP_MARK"
PATIENCE_SECONDS = 10


def mark_of(process: psutil.Process) -> str:
    """Empty once it has ended."""
    try:
        return process.environ().get(MARK, "")
    except psutil.Error:
        return ""


def marked(mark: str) -> list[psutil.Process]:
    """The living processes that carry the mark. One that ends in `/` matches all marks below it."""
    found = []
    for pid in psutil.pids():
        with suppress(psutil.NoSuchProcess):
            own = mark_of(process := psutil.Process(pid))
            if own == mark or (mark.endswith("/") and own.startswith(mark)):
                found.append(process)
    return found


def sweep(mark: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (found := marked(mark)) and time.monotonic() < deadline:
        kill_with_descendants(found)
        time.sleep(0.01)


def kill_with_descendants(found: list[psutil.Process]) -> None:
    """A descendant may have cleared its environment, and our mark with it."""
    doomed = set(found)
    for process in found:
        with suppress(psutil.Error):
            doomed.update(process.children(recursive=True))
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()
