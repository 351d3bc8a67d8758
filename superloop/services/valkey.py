"""Finds a Redis server program, installing conda-forge's Valkey into the user's cache if none will do."""

import asyncio
import fcntl
import os
import re
import shutil
import subprocess
import sys

import platformdirs

from superloop.model.errors import Unreachable
from superloop.model.text import one_line
from superloop.store.needs import OLDEST_VERSION

NAMES = ("valkey-server", "redis-server")


def server_program() -> str:
    on_path = (shutil.which(name, path=folder) for name in NAMES for folder in os.get_exec_path())
    for program in filter(None, on_path):
        if is_usable(program):
            return os.path.abspath(program)
    return _cached_valkey()


def is_usable(program: str) -> bool:
    """Returns True if the server program runs, and is new enough."""
    try:
        said = subprocess.run([program, "--version"], env={}, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:
        return False
    version = re.search(rb" v=(\d+)\.(\d+)", said.stdout)
    return version is not None and tuple(map(int, version.groups())) >= OLDEST_VERSION


def _cached_valkey() -> str:
    cache = platformdirs.user_cache_path("superloop", ensure_exists=True)
    with (cache / "valkey.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (cache / "valkey.installed").exists() or not (cache / "valkey").exists():
            print("Installing the Valkey server; this happens once.", file=sys.stderr)
            try:
                asyncio.run(_install(str(cache / "valkey")))
            except Exception as error:  # py-rattler's errors share no base class
                raise Unreachable(
                    f"Valkey could not be installed ({one_line(str(error))}). "
                    "Put valkey-server, or redis-server 6.2 or newer, on PATH; or set SUPERLOOP_REDIS_URL."
                ) from None
            (cache / "valkey.installed").touch()
    return str(cache / "valkey" / "bin" / "valkey-server")


async def _install(prefix: str) -> None:
    from rattler import VirtualPackage, install, solve  # large, and needed once

    records = await solve(["conda-forge"], ["valkey-server>=8,<10"], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)
