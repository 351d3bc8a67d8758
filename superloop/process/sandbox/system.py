"""Lists what every sandbox has of the operating system, and of superloop itself."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

FOLDERS = ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")
ORDINARY_ID = 1000
"""Root has this id inside, because agent CLIs and their own sandboxes refuse to work for root."""


def paths() -> list[Path]:
    """The supervisor and `superloop state` run inside, so they need this Python and this package."""
    own = sys.executable, sys.prefix, sys.base_prefix, str(Path(__file__).parents[2])
    packages = (entry for entry in sys.path if entry.endswith("-packages"))
    return [*map(Path, dict.fromkeys([*FOLDERS, *own, *packages]))]


@cache
def secrets() -> tuple[str, ...]:
    """Lists what in /etc is not for everybody. A command would read it with its user's rights."""

    def below(folder: str) -> Iterator[str]:
        with suppress(OSError):
            for entry in os.scandir(folder):
                found = entry.stat(follow_symlinks=False)
                if found.st_size and not found.st_mode & stat.S_IROTH:
                    yield entry.path
                elif entry.is_dir(follow_symlinks=False):
                    yield from below(entry.path)

    return tuple(path for path in below("/etc") if os.access(path, os.R_OK) or os.access(path, os.X_OK))


def accounts() -> dict[Path, bytes]:
    """Returns a password file that knows root under its id inside. Other users need none."""
    if os.getuid():
        return {}
    name = os.environ.get("USER", "root")
    return {
        Path("/etc/passwd"): os.fsencode(f"{name}:x:{ORDINARY_ID}:{ORDINARY_ID}::{Path.home()}:/bin/sh\n")
    }
