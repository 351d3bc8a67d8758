"""Finds a Redis server program, installing conda-forge's Valkey into the user's cache if there is none."""

import asyncio
import fcntl
import shutil
import sys

import platformdirs

from superloop.model.errors import Unreachable
from superloop.model.text import one_line


def server_program() -> str:
    if found := shutil.which("valkey-server") or shutil.which("redis-server"):
        return found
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
                    "Put valkey-server or redis-server on PATH, or set SUPERLOOP_REDIS_URL."
                ) from None
            (cache / "valkey.installed").touch()
    return str(cache / "valkey" / "bin" / "valkey-server")


async def _install(prefix: str) -> None:
    from rattler import VirtualPackage, install, solve  # large, and needed once

    records = await solve(["conda-forge"], ["valkey-server>=8,<10"], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)
