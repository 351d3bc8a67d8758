"""Runs the embedded Redis server for as long as any process of this `SUPERLOOP_HOME` uses it.

So `status` works while the stack is down, without resuming any run, and leaves nothing behind.
"""

import fcntl
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from superloop.config.home import Home
from superloop.model.errors import NoRoom, Unreachable
from superloop.process.disk import is_full, write_atomically
from superloop.process.locks import is_locked, try_lock
from superloop.process.sweep import MARK, sweep
from superloop.services.valkey import is_usable, server_program
from superloop.store.connection import Connection

PATIENCE_SECONDS = 60
SETTINGS = {
    "port": "0",
    "unixsocketperm": "600",
    "appendonly": "yes",
    "appendfsync": "always",
    "auto-aof-rewrite-min-size": "8mb",
    "save": "",
    "maxmemory-policy": "noeviction",
    "set-proc-title": "no",  # the title overwrites the environment, and our mark with it
}


@contextmanager
def using(home: Home) -> Iterator[None]:
    with (home.folder("redis") / "users.lock").open("w") as users:
        fcntl.flock(users, fcntl.LOCK_SH)
        try:
            ensure(home)
            yield
        except Unreachable as error:
            if is_full(home.folder("redis")):  # the server exits rather than take a write that it cannot keep
                raise NoRoom(f"The disk of {home.path} is full. Make room, and all runs go on.") from error
            raise
        finally:
            fcntl.flock(users, fcntl.LOCK_UN)
            stop_if_unused(home)


def ensure(home: Home) -> None:
    """Starts the server if need be, and returns once it answers."""
    redis, noted = Connection(home.redis_url), home.folder("redis") / "program"
    _make_socket_folder(home)
    if redis.answers():
        return
    # Another program, which another shell's PATH may lead to, may not read the data or may overlook it.
    program = os.fsdecode(noted.read_bytes()) if noted.exists() else ""
    if not is_usable(program):
        program = server_program()  # this may be a long download, so the deadline is set afterwards
    deadline, server = time.monotonic() + PATIENCE_SECONDS, None
    while not redis.answers():
        server = server or _start(home, program)
        if time.monotonic() > deadline or (server and server.poll() is not None):
            raise Unreachable(
                f"The embedded Redis server ({program}) did not start. See {home.log('redis')}."
            )
        time.sleep(0.02)
    if server:
        with suppress(OSError):  # the disk may be full
            write_atomically(noted, os.fsencode(program))


def stop_if_unused(home: Home) -> None:
    folder = home.folder("redis")
    with (folder / "users.lock").open("w") as users:
        if try_lock(users) and is_locked(folder / "server.lock"):
            with suppress(Unreachable):
                Connection(home.redis_url).command("SHUTDOWN")
            sweep(f"{home.node}/redis")  # every write is on disk already
            if not home.socket.is_relative_to(home.path):
                with suppress(OSError):
                    home.socket.parent.rmdir()


def _make_socket_folder(home: Home) -> None:
    folder = home.socket.parent
    folder.mkdir(0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid() or folder.lstat().st_mode & 0o077:
        raise Unreachable(f"{folder} holds the Redis socket, so it must be yours alone (mode 700).")


def _start(home: Home, program: str) -> subprocess.Popen[bytes] | None:
    """Starts a server, or returns None if one is running. It inherits the lock, so two never share data."""
    folder = home.folder("redis")
    with (folder / "server.lock").open("w") as lock, home.log("redis").open("a") as log:
        if not try_lock(lock):
            return None
        settings = SETTINGS | {"unixsocket": str(home.socket)}
        return subprocess.Popen(
            [program, *(word for key, value in settings.items() for word in (f"--{key}", value))],
            cwd=folder,
            env={MARK: f"{home.node}/redis"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )
