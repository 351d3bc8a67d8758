"""Identifies the agent process that owns a manual run, and tells whether it is still alive."""

import os
import re
from contextlib import suppress
from typing import Self

import psutil

from superloop.model.stored import StoredValue

WRAPPERS = {"env", "timeout", "xargs", "sudo", "nohup", "uv", "uvx", "pipx"}
SHELLS = {"sh", "dash", "bash", "zsh", "fish"}


class Owner(StoredValue, frozen=True):
    pid: int
    started: float
    """The process's start in seconds after boot, which tells it from a later one with the same pid."""
    namespace: str

    @classmethod
    def of_this_command(cls) -> Self | None:
        """Returns the nearest ancestor process that is not a one-off shell or a wrapper such as `env`."""
        with suppress(psutil.Error, OSError):
            for parent in psutil.Process().parents():
                one_off = parent.name() in SHELLS and any(re.fullmatch(r"-\w*c", w) for w in parent.cmdline())
                if parent.pid > 1 and not one_off and parent.name() not in WRAPPERS:
                    return cls(pid=parent.pid, started=_started(parent), namespace=_namespace())
        return None

    @property
    def is_alive(self) -> bool | None:
        """True if the process still runs, or None if that cannot be told, as for one in a sandbox."""
        if self.namespace != _namespace():
            return None
        try:
            process = psutil.Process(self.pid)
            return abs(_started(process) - self.started) < 2 and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False


def _started(process: psutil.Process) -> float:
    return process.create_time() - psutil.boot_time()


def _namespace() -> str:
    return os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
