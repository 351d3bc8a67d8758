"""Installs a program from conda-forge into the user's cache, once."""

import asyncio
import fcntl
import sys
from pathlib import Path

import platformdirs

from superloop.model.errors import Problem
from superloop.model.text import one_line


def installed(title: str, package: str) -> Path:
    """Returns the folder that holds the programs of `package`, which is a conda match spec."""
    cache, name = platformdirs.user_cache_path("superloop", ensure_exists=True), title.lower()
    with (cache / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (cache / f"{name}.installed").exists() or not (cache / name).exists():
            print(f"Installing {title}; this happens once.", file=sys.stderr)
            try:
                asyncio.run(_install(package, str(cache / name)))
            except Exception as error:  # py-rattler's errors share no base class
                raise Problem(f"{title} could not be installed ({one_line(str(error))}).") from None
            (cache / f"{name}.installed").touch()
    return cache / name / "bin"


async def _install(package: str, prefix: str) -> None:
    from rattler import VirtualPackage, install, solve  # large, and needed once

    records = await solve(["conda-forge"], [package], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)
