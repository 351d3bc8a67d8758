"""Is the first process of a sandbox: it opens the ways out, and supervises the command.

    python -I -S init.py LINE,STDIN,STDOUT,STDERR,EXIT PORT,PORT... SECONDS PROGRAM [ARGUMENT...]

The first argument lists file descriptors. No process inside can kill or trace this one, so the deadline
holds, and nobody else can write the exit. When it ends, the kernel ends all the others.
"""

import _socket
import ctypes
import os
import sys
import time

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    from superloop.process import supervisor
else:
    sys.path.append(os.path.dirname(os.path.dirname(__file__)))
    import supervisor

PR_SET_DUMPABLE = 4
LOOPBACKS = ((_socket.AF_INET, "127.0.0.1"), (_socket.AF_INET6, "::1"))


def main(descriptors: str, ports: str, seconds: str, *argv: str) -> None:
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    line, stdin, stdout, stderr, exit_file = inherited = [*map(int, descriptors.split(","))]
    for descriptor in inherited:
        os.set_inheritable(descriptor, False)
    send_listeners(_socket.socket(fileno=line), [*map(int, ports.split(","))])
    signals = supervisor.listen_for_signals()
    files = [(os.POSIX_SPAWN_DUP2, each, number) for number, each in enumerate((stdin, stdout, stderr))]
    try:
        child = supervisor.spawn(argv, files)
    except OSError as error:
        os.write(stderr, os.fsencode(f"{argv[0]}: {error.strerror} (in the sandbox)\n"))
        os.write(exit_file, b"missing 127")
        return
    os.write(exit_file, supervisor.wait(child, time.monotonic() + float(seconds), signals, None).encode())
    if supervisor.has_children():
        os.kill(-1, supervisor.signal.SIGTERM)  # type: ignore[attr-defined]
        kill_at = time.monotonic() + supervisor.GRACE_SECONDS
        while supervisor.has_children() and time.monotonic() < kill_at:
            time.sleep(0.005)


def send_listeners(line: _socket.socket, ports: list[int]) -> None:
    """Hands the worker a socket that listens on each port of this sandbox's own loopback."""
    listeners = []
    for port in ports:
        for family, address in LOOPBACKS:
            try:
                listener = _socket.socket(family)
                listener.bind((address, port))
            except OSError:
                continue  # the machine has no IPv6
            listener.listen(128)
            listeners.append(listener)
    numbers = b"".join(each.fileno().to_bytes(4, sys.byteorder) for each in listeners)
    line.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, numbers)])


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)
