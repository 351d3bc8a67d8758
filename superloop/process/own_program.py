"""Lets a command run this very superloop by its name, however it was installed."""

import os
import shlex
import sys
from pathlib import Path


def first_on(path: str, folder: Path) -> str:
    """Writes a `superloop` program into `folder`, and returns a PATH that starts with it."""
    program = folder / "superloop"
    folder.mkdir(parents=True, exist_ok=True)
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -I -m superloop "$@"\n')
    program.chmod(0o755)
    return f"{folder}{os.pathsep}{path}"
