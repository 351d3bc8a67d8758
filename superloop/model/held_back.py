"""Decides which of an agent's new files stay off the branch although git does not ignore them."""

from collections.abc import Callable
from pathlib import PurePosixPath

from superloop.model.globs import matches

INSTALLED = ("node_modules", "bower_components", ".pnpm-store", ".tox", ".nox", "*.egg-info", ".terraform")
MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG")
"""A folder with one of these files is a virtual environment or a cache, whatever its name."""
TOOL_STATE = (
    *(".coverage", ".coverage.*", "htmlcov", ".nyc_output", ".hypothesis", ".eslintcache"),
    *(".next", ".nuxt", ".turbo", ".gradle", "*.tsbuildinfo"),
)
SECRETS = (".env", ".env.*", ".netrc", ".pypirc", ".git-credentials", "id_rsa", "id_ecdsa", "id_ed25519")
TEMPLATES = ("*.example", "*.sample", "*.template", "*.dist", "*.defaults", "*.schema", "*.test", "*.ci")


def is_installed(name: str, exists: Callable[[str], bool]) -> bool:
    """Returns True for what a package manager or a tool can make again. A folder's name ends in a slash."""
    if matches(name, TOOL_STATE):
        return True
    held = held_back_as(f"{name}file" if name.endswith("/") else name, exists)
    return held is not None and not matches(PurePosixPath(held).name, SECRETS)


def held_back_as(file: str, exists: Callable[[str], bool]) -> str | None:
    """Returns the file or folder that is held back, or None if the file is ordinary work."""
    path = PurePosixPath(file)
    for folder in reversed(path.parents[:-1]):
        if matches(folder.name, INSTALLED) or any(exists(f"{folder}/{marker}") for marker in MARKERS):
            return f"{folder}/"
    if matches(path.name, INSTALLED) or (matches(path.name, SECRETS) and not matches(path.name, TEMPLATES)):
        return file
    return None
