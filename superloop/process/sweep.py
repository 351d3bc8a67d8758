"""Finds and ends processes by a mark that we put in their environment."""

import os
import signal
import time
from contextlib import suppress

import psutil

from superloop.process.family import Family

MARK = "SUPERLOOP_MARK"
PATIENCE_SECONDS = 10


def mark_of(process: psutil.Process) -> str:
    """Returns the mark in a process's environment, or an empty string once the process has ended."""
    try:
        return process.environ().get(MARK, "")
    except (psutil.Error, OSError):  # on macOS, psutil lets some refusals through as they are
        return ""


def marked(mark: str) -> list[psutil.Process]:
    """Lists the living processes that carry the mark. A mark that ends in `/` matches all marks below it."""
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
    """Kills the processes and all that they started, whose mark may have been cleared or may be hidden."""
    to_kill = set(found)
    for process in found:
        with suppress(psutil.Error, OSError):
            to_kill.update(process.children(recursive=True))
            if os.getsid(process.pid) == process.pid:
                Family(process.pid).signal(signal.SIGKILL)
    for process in to_kill:
        with suppress(psutil.Error):
            process.kill()
