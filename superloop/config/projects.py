"""Reads the `[projects."PATH"]` tables of the user's config, and finds those that apply to a target."""

import os
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from superloop.config.layers import Layer
from superloop.model.errors import BadInput
from superloop.model.settings import URL
from superloop.model.text import masked

EXAMPLE = '[projects."~/code/app"]'
WITH_SCHEME = re.compile(r"[^/]+://(?:[^/]*@)?([^/]*?)(?::(?:22|80|443))?(/[^?#]*)?([?#].*)?")
LIKE_SCP = re.compile(r"(?:[^@/]*@)?([^:]+):(.*)")


@dataclass(frozen=True)
class Project:
    place: tuple[str, ...]
    layer: Layer


def read_projects(home_layer: Layer, file: Path) -> list[Project]:
    """Returns the tables, with those of outer folders first."""
    tables = home_layer.values.get("projects", {})
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise BadInput(f"{file}: projects takes a table for each folder or URL, such as {EXAMPLE}.")
    projects = []
    for written, table in tables.items():
        name, source = written.strip(), f'{file}: [projects."{masked(written)}"]'
        if not (os.path.isabs(os.path.expanduser(name)) or URL.fullmatch(name)):
            raise BadInput(f"{source} must name a git URL, or a folder from / or ~, as in {EXAMPLE}.")
        projects.append(Project(_place(name), Layer.from_table(table, source, file.parent)))
    return sorted(projects, key=lambda project: len(project.place))


def layers_for(projects: list[Project], target: str) -> list[Layer]:
    """Returns the tables of the target and of the folders above it, weakest first."""
    if not projects:
        return []
    place = _place(target)
    return [project.layer for project in projects if place[: len(project.place)] == project.place]


def _place(name: str) -> tuple[str, ...]:
    """Splits a folder or URL into parts, which are the same for every way to write it."""
    if name.startswith("file://"):
        name = unquote(name.removeprefix("file://"))
    address = URL.fullmatch(name) and (WITH_SCHEME.fullmatch(name) or LIKE_SCP.fullmatch(name))
    if not address:
        return Path(os.path.realpath(os.path.expanduser(name))).parts
    path = posixpath.normpath("/" + unquote(address[2] or "").lstrip("/"))
    return (address[1].lower(), *PurePosixPath(path.lower().removesuffix(".git")).parts[1:])
