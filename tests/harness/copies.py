"""Installs another copy of superloop, which borrows our dependencies."""

import sysconfig
import venv
from pathlib import Path


def empty_venv(folder):
    """Returns the folder for its packages."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return packages
