"""Refuses, before a run is stored, the settings with which its sandbox could not work or would be none."""

import os
from pathlib import Path

from superloop.config.home import Home
from superloop.model.errors import BadInput
from superloop.model.settings import Settings
from superloop.model.target import Target
from superloop.process.sandbox.toolchains import holds_any

MOST_PORTS = 100


def require_valid(settings: Settings, home: Home, *, is_here: bool) -> None:
    """Refuses unusable sandbox settings. Paths are checked only if the run uses this machine (`is_here`)."""
    if len(settings.sandbox_ports) > MOST_PORTS:
        raise BadInput(f"sandbox-ports has more than {MOST_PORTS} ports.")
    listed = {"sandbox-read": settings.sandbox_read, "sandbox-write": settings.sandbox_write}
    if settings.in_place:
        listed["--in-place with the sandbox"] = [settings.target]
    for key, spelled in ((key, each) for key, paths in listed.items() for each in paths if is_here):
        path = Path(os.path.expanduser(spelled))
        if not (path.is_absolute() and path.exists()):
            raise BadInput(f"{key}: there is no {spelled}.")
        if holds_any(path, [Path.home().resolve()]):
            raise BadInput(f"{key}: {spelled} holds your whole home. Name the folders in it that are needed.")
        if path.resolve().is_relative_to(home.path):
            raise BadInput(f"{key}: {spelled} is superloop's own state, which stays out of every sandbox.")


def fixed_path(path: str, settings: Settings, target: Target) -> str:
    """Returns a PATH whose folders exist, so that the sandbox can keep them read-only."""
    for folder in map(Path, path.split(os.pathsep) if settings.in_place else []):
        if folder.is_relative_to(target.location) and (
            folder == Path(target.location) or not folder.is_dir()
        ):
            raise BadInput(
                f"Your PATH has {folder}, where a sandboxed --in-place run could put a program for you "
                "or the worker to run. Take it off PATH, or leave --in-place out."
            )
    folders = (
        Path(folder) for folder in path.split(os.pathsep) if os.path.isabs(folder) and os.path.isdir(folder)
    )
    return os.pathsep.join(
        str(folder.resolve() if folder.is_relative_to(target.location) else folder) for folder in folders
    )
