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

PR_SET_CHILD_SUBREAPER = 36
GRACE_SECONDS = 2.0
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def main(folder: str, seconds: str, *argv: str) -> None:
    if sys.platform == "linux":
        # Orphans become our children instead of init's, whatever session they have moved to.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signals = listen_for_signals()
    try:
        child = spawn(folder, argv)
    except OSError as error:
        with open(f"{folder}/stderr", "a") as stderr:
            print(f"{argv[0]}: {error.strerror}", file=stderr)
        record(folder, "missing 127")
        return
    try:
        record(folder, wait(child, time.monotonic() + float(seconds), signals))
    finally:
        end_descendants()


def listen_for_signals() -> int:
    readable, writable = os.pipe()
    os.set_blocking(writable, False)
    signal.set_wakeup_fd(writable)
    for number in (signal.SIGCHLD, *STOP_SIGNALS):
        signal.signal(number, lambda *_: None)
    return readable


def spawn(folder: str, argv: tuple[str, ...]) -> int:
    append = os.O_WRONLY | os.O_APPEND
    files = [
        (os.POSIX_SPAWN_OPEN, 0, f"{folder}/stdin", os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 1, f"{folder}/stdout", append, 0),
        (os.POSIX_SPAWN_OPEN, 2, f"{folder}/stderr", append, 0),
    ]
    ignored_above_us = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGQUIT)
    # A group of its own, so that its `kill 0` misses us. Some Pythons cannot spawn with `setsid`.
    return os.posix_spawnp(
        argv[0], argv, os.environ, file_actions=files, setpgroup=0, setsigdef=ignored_above_us
    )


def wait(child: int, deadline: float, signals: int) -> str:
    while (left := deadline - time.monotonic()) > 0:
        ready = select.select([0, signals], [], [], left)[0]
        received = os.read(signals, 4096) if signals in ready else b""
        if child in (ended := reap()):
            return f"exited {ended[child]}"
        if 0 in ready or any(number in received for number in STOP_SIGNALS):
            return "stopped -1"
    return "timeout -1"


def reap() -> dict[int, int]:
    ended = {}
    while has_children() and (found := os.waitpid(-1, os.WNOHANG))[0]:
        ended[found[0]] = os.waitstatus_to_exitcode(found[1])
    return ended


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def record(folder: str, how: str) -> None:
    os.makedirs(folder, exist_ok=True)  # the command may have deleted it
    with open(f"{folder}/exit.new", "w") as file:
        file.write(how)
    os.replace(f"{folder}/exit.new", f"{folder}/exit")


def end_descendants() -> None:
    if not has_children() or sys.platform != "linux":
        return
    signal_descendants(signal.SIGTERM)
    kill_at = time.monotonic() + GRACE_SECONDS
    # The second bound is for a process that we may not kill, such as one started by sudo.
    while has_children() and time.monotonic() < kill_at + GRACE_SECONDS:
        if time.monotonic() > kill_at:
            signal_descendants(signal.SIGKILL)
        time.sleep(0.005)
        reap()


def signal_descendants(number: int) -> None:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as stat:
                parent = int(stat.read().rpartition(b")")[2].split()[1])
        except (OSError, IndexError):
            continue
        children.setdefault(parent, []).append(int(name))
    pending = children.get(os.getpid(), [])
    for pid in pending:
        pending.extend(children.get(pid, []))
        try:
            os.kill(pid, number)
        except OSError:
            continue


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # the next step waits for this, and there is nothing to tidy
