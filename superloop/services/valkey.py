"""Finds a Redis server program, installing conda-forge's Valkey into the user's cache if none will do."""

import os
import re
import shutil
import subprocess

from superloop.model.errors import Problem, Unreachable
from superloop.process import conda
from superloop.store.needs import OLDEST_VERSION

NAMES = ("valkey-server", "redis-server")


def server_program() -> str:
    on_path = (shutil.which(name, path=folder) for name in NAMES for folder in os.get_exec_path())
    for program in filter(None, on_path):
        if is_usable(program):
            return os.path.abspath(program)
    try:
        return str(conda.installed("Valkey", "valkey-server>=8,<10") / "valkey-server")
    except Problem as error:
        raise Unreachable(
            f"{error} Put valkey-server, or redis-server 6.2 or newer, on PATH; or set SUPERLOOP_REDIS_URL."
        ) from None


def is_usable(program: str) -> bool:
    """Returns True if the server program runs, and is new enough."""
    try:
        said = subprocess.run([program, "--version"], env={}, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:
        return False
    version = re.search(rb" v=(\d+)\.(\d+)", said.stdout)
    return version is not None and tuple(map(int, version.groups())) >= OLDEST_VERSION
