"""Finds bubblewrap, and writes its command line for a sandbox."""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from superloop.model.errors import Problem
from superloop.model.text import one_line
from superloop.process import conda
from superloop.process.sandbox import mounts, system
from superloop.process.sandbox.profile import Sandbox

NAMESPACES = ("--unshare-all", "--unshare-user", "--new-session", "--cap-drop", "ALL")
OPTIONS = {"read": "--ro-bind", "write": "--bind", "stand-in": "--bind", "link": "--symlink"}
MEND = (
    "It needs unprivileged user namespaces. On Ubuntu, install the bubblewrap package and load the AppArmor "
    "profile bwrap-userns-restrict; a container needs a seccomp profile that allows them. "
    "Or start the run with --no-sandbox."
)


class NoSandbox(Problem):
    """The sandbox cannot start on this machine."""


def failure(said: str) -> NoSandbox:
    return NoSandbox(f"The sandbox cannot start here ({one_line(said, 300)}). {MEND}")


def program() -> str:
    """Looks on this process's own PATH, since a run's may lead into a folder that an agent can write."""
    if sys.platform != "linux":
        raise NoSandbox("The sandbox needs Linux. Start the run with --no-sandbox, or on a Linux node.")
    if found := shutil.which("bwrap"):
        return os.path.abspath(found)
    try:
        return str(conda.installed("bubblewrap", "bubblewrap>=0.8") / "bwrap")
    except Problem as error:
        raise NoSandbox(f"{error} Put bwrap on PATH, or start the run with --no-sandbox.") from None


@contextmanager
def command_line(sandbox: Sandbox, env: Mapping[str, str]) -> Iterator[tuple[list[str], list[int]]]:
    """Yields the program with its options, and the file descriptors that it must inherit.

    `env` is set only inside, or LD_LIBRARY_PATH could have bubblewrap load what a command wrote.
    """
    if any("\0" in name + value for name, value in env.items()):
        raise Problem("A variable holds a NUL character, so it cannot be passed on.")
    planned = mounts.of(sandbox)
    mounts.prepare(planned)
    words, inherited = [program(), *NAMESPACES, "--proc", "/proc", "--dev", "/dev"], []
    if os.getuid() == 0:
        words += ["--uid", str(system.ORDINARY_ID), "--gid", str(system.ORDINARY_ID)]
    with ExitStack() as opened:

        def in_memory(content: bytes) -> str:
            inherited.append(descriptor := _memory_file())
            opened.callback(os.close, descriptor)
            os.pwrite(descriptor, content, 0)
            return str(descriptor)

        if env:
            settings = "".join(f"--setenv\0{name}\0{value}\0" for name, value in env.items())
            words += ["--args", in_memory(os.fsencode(settings))]
        for place, mount in planned.items():
            if isinstance(mount.source, bytes):
                option = "--ro-bind-data" if place.startswith("/etc/") else "--file"
                words += [option, in_memory(mount.source), place]
            elif mount.kind == "empty":
                words += ["--tmpfs", place]
            else:
                words += [OPTIONS[mount.kind], mount.source, place]
        yield [*words, "--remount-ro", "/"], inherited


def prefix(sandbox: Sandbox) -> list[str]:
    """Returns the words that confine a short command, with no network. The sandbox must have no `files`."""
    with command_line(sandbox, {}) as (words, _):
        return [*words, "--die-with-parent", "--as-pid-1"]


def _memory_file() -> int:
    """Keys are never to reach a disk. conda's Python lacks `os.memfd_create`, so the C library is asked."""
    close_on_exec = 1
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"file", close_on_exec)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor
