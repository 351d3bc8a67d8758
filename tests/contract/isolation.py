"""Namespaces in which a real agent CLI reaches nothing but the test's model server.

This file is also their first process. That brings loopback up, hands the test a socket that listens
on it, and waits. When it exits, the kernel ends every process inside.
"""

import fcntl
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys

import psutil

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


class Unavailable(Exception):
    pass


class Isolation:
    def __init__(self):
        unshare, nsenter = shutil.which("unshare"), shutil.which("nsenter")
        if not (unshare and nsenter):
            raise Unavailable("The isolation needs Linux's unshare and nsenter.")
        is_root = os.geteuid() == 0
        spaces = ["--net", "--pid", "--mount", *([] if is_root else ["--user"])]
        options = ["--fork", "--kill-child", "--mount-proc", *([] if is_root else ["--map-root-user"])]
        self._line, theirs = socket.socketpair()
        with theirs:
            self._unshare = subprocess.Popen(
                [unshare, *spaces, *options, sys.executable, "-I", __file__],
                env={},
                stdin=theirs,
                stderr=subprocess.PIPE,
                text=True,
            )
        sockets = socket.recv_fds(self._line, 32, 1)[1]
        if not sockets:
            raise Unavailable(f"No network namespace can be made here: {self.close()}")
        self.listener = socket.socket(fileno=sockets[0])
        self._first = psutil.Process(self._unshare.pid).children()[0]
        self._enter = [nsenter, "--target", str(self._first.pid), *spaces, "--preserve-credentials"]

    def run(self, argv, cwd, env, seconds):
        """Runs a command inside, with no variable but those in `env`."""
        return subprocess.run(
            [*self._enter, "env", f"--chdir={cwd}", *map(str, argv)],
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=seconds,
        )

    def services(self):
        """Every process inside that has outlived the command that started it, parents first."""
        return self._first.children(recursive=True)

    def close(self):
        self._line.close()
        return self._unshare.communicate()[1].strip()


def _be_first_process():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # orphans are reaped
    line, listener = socket.socket(fileno=0), socket.socket()
    fcntl.ioctl(listener, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    listener.bind(("127.0.0.1", 0))
    listener.listen(64)
    socket.send_fds(line, [b"ready"], [listener.fileno()])
    line.recv(1)


if __name__ == "__main__":
    _be_first_process()
