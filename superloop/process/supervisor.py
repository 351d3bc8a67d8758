"""Runs one command, owns its deadline, and ends every process that it started.

    python -I -S supervisor.py FOLDER SECONDS PROGRAM [ARGUMENT...]

FOLDER holds `stdin` and receives `stdout`, `stderr` and `exit`. Our own stdin is a pipe from the
worker: its closing, on purpose or by death, means stop. One of these runs for every agent and every
check, so it imports as little as it can.
"""

import _signal as signal  # type: ignore[import-not-found]  # `signal` adds enums, and a third of our start
import ctypes
import os
import select
import sys
import time

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    from collections.abc import Sequence

    from superloop.process.family import Family

PR_SET_CHILD_SUBREAPER = 36
GRACE_SECONDS = 2.0
LOOK_SECONDS = 1.0
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def main(folder: str, seconds: str, *argv: str) -> None:
    # With no subreaper, the command's processes must be followed while their parents live.
    followed = None if adopt_orphans() else own_family()
    signals = listen_for_signals()
    try:
        child = spawn(argv, files_in(folder))
    except OSError as error:
        with open(f"{folder}/stderr", "a") as stderr:
            print(f"{argv[0]}: {error.strerror}", file=stderr)
        record(folder, "missing 127")
        return
    try:
        record(folder, wait(child, time.monotonic() + float(seconds), signals, followed))
    finally:
        if followed or has_children():
            end(followed or own_family())


def adopt_orphans() -> bool:
    """Makes orphans our children, whatever session they have moved to. Only Linux can."""
    return sys.platform == "linux" and not ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def own_family() -> "Family":
    """Imports the installed packages, which most commands on Linux never need."""
    import site

    site.main()
    from superloop.process.family import Family

    return Family(os.getpid())


def listen_for_signals() -> int:
    readable, writable = os.pipe()
    os.set_blocking(writable, False)
    signal.set_wakeup_fd(writable)
    for number in (signal.SIGCHLD, *STOP_SIGNALS):
        signal.signal(number, lambda *_: None)
    return readable


def files_in(folder: str) -> "Sequence[tuple[object, ...]]":
    append = os.O_WRONLY | os.O_APPEND
    return [
        (os.POSIX_SPAWN_OPEN, 0, f"{folder}/stdin", os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 1, f"{folder}/stdout", append, 0),
        (os.POSIX_SPAWN_OPEN, 2, f"{folder}/stderr", append, 0),
    ]


def spawn(argv: tuple[str, ...], files: "Sequence[tuple[object, ...]]") -> int:
    ignored_above_us = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGQUIT)
    # A group of its own, so that its `kill 0` misses us. Some Pythons cannot spawn with `setsid`.
    return os.posix_spawnp(
        argv[0], argv, os.environ, file_actions=files, setpgroup=0, setsigdef=ignored_above_us
    )


def wait(child: int, deadline: float, signals: int, followed: "Family | None") -> str:
    while (left := deadline - time.monotonic()) > 0:
        ready = select.select([0, signals], [], [], min(left, LOOK_SECONDS))[0]
        received = os.read(signals, 4096) if signals in ready else b""
        if child in (ended := reap()):
            return f"exited {ended[child]}"
        if 0 in ready or any(number in received for number in STOP_SIGNALS):
            return "stopped -1"
        if followed:
            followed.look()
    return "timeout -1"


def reap() -> dict[int, int]:
    """Returns the exit codes of the children that have ended, by pid."""
    ended = {}
    try:
        while (found := os.waitpid(-1, os.WNOHANG))[0]:
            ended[found[0]] = os.waitstatus_to_exitcode(found[1])
    except ChildProcessError:
        pass
    return ended


def has_children() -> bool:
    """Reaps the children that have ended, and returns True if any is left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def record(folder: str, how: str) -> None:
    os.makedirs(folder, exist_ok=True)  # the command may have deleted it
    with open(f"{folder}/exit.new", "w") as file:
        file.write(how)
    os.replace(f"{folder}/exit.new", f"{folder}/exit")


def end(family: "Family") -> None:
    if not family.signal(signal.SIGTERM) and not has_children():
        return
    kill_at = time.monotonic() + GRACE_SECONDS
    # The second bound is for a process that we may not kill, such as one started by sudo.
    while (has_children() or family.look()) and time.monotonic() < kill_at + GRACE_SECONDS:
        if time.monotonic() > kill_at:
            family.signal(signal.SIGKILL)
        time.sleep(0.005)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # the next step waits for this, and there is nothing to tidy
