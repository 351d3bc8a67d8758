"""Turns a sandbox's paths into mounts, in such a way that an earlier command cannot have bent them."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from superloop.process.disk import remove
from superloop.process.sandbox import system
from superloop.process.sandbox.links import follow, is_within
from superloop.process.sandbox.profile import Sandbox

Kind = Literal["read", "write", "stand-in", "empty", "link", "file"]


@dataclass(frozen=True)
class Mount:
    kind: Kind
    source: str | bytes = ""
    """This is a path outside, a link's text or a file's content."""


Mounts = dict[str, Mount]


def of(sandbox: Sandbox) -> Mounts:
    """Returns the mounts by their places inside, each after the one that it lies in."""
    wanted, links = _wanted(sandbox)
    hidden = [os.path.realpath(path) for path in sandbox.hidden] + [*system.secrets()]
    mounts: Mounts = {}
    for place in sorted({*wanted, *links, *hidden}, key=lambda place: place.split("/")):
        outer, around = _around(place, mounts)
        is_shown = around.kind in ("read", "write")
        if place in wanted:
            if (wanted[place].kind, around.kind) == ("read", "read"):
                continue
            mount = wanted[place]
        elif place in links and not is_shown:
            mount = Mount("link", links[place])
        elif place not in links and is_shown and os.path.exists(place):
            mount = Mount("empty") if os.path.isdir(place) else Mount("read", os.devnull)
        else:
            continue
        if around.kind == "write":  # a mount point cannot be renamed, so this pins the way to the place
            mounts |= {folder: Mount("write", folder) for folder in _between(outer, place)}
        mounts[place] = mount
    return mounts


def prepare(mounts: Mounts) -> None:
    """Makes each stand-in, and takes out of it whatever an earlier command left in the way of a mount.

    bubblewrap would follow a link there, and make its mount point outside.
    """
    kinds: dict[str, int | None] = {}
    for place, mount in mounts.items():
        if mount.kind == "stand-in":
            os.makedirs(mount.source, exist_ok=True)
            os.chmod(mount.source, 0o700)
        outer, around = _around(place, mounts)
        if around.kind == "stand-in":
            way = dict.fromkeys(_between(outer, place), stat.S_IFDIR) | {place: _mount_point_for(mount)}
            kinds |= {f"{around.source!s}{path[len(outer) :]}": kind for path, kind in way.items()}
    for path, kind in kinds.items():
        with suppress(FileNotFoundError):
            if stat.S_IFMT(os.lstat(path).st_mode) == kind:
                os.chmod(path, 0o700)
            else:
                remove(Path(path))


def _mount_point_for(mount: Mount) -> int | None:
    """Returns the kind of file that bubblewrap mounts on, or None if it wants the place empty."""
    if mount.kind in ("link", "file"):
        return None
    return (
        stat.S_IFDIR if mount.kind in ("empty", "stand-in") or os.path.isdir(mount.source) else stat.S_IFREG
    )


def _wanted(sandbox: Sandbox) -> tuple[Mounts, dict[str, str]]:
    """Returns the listed paths that exist, at their real places, and the links that lead to them."""
    read, write = ([*map(str, paths)] for paths in ([*system.paths(), *sandbox.read], sandbox.write))
    writable = [*map(os.path.realpath, write)]

    def may_be_planted(link: str) -> bool:
        return any(
            is_within(link, folder)
            and not any(is_within(os.path.dirname(link), kept) for kept in read if is_within(kept, folder))
            for folder in writable
        )

    wanted: Mounts = {}
    links: dict[str, str] = {}
    listed: list[tuple[Kind, list[str]]] = [("read", read), ("write", write)]
    for kind, paths in listed:
        for real, passed in map(follow, paths):
            if os.path.exists(real) and not any(map(may_be_planted, passed)):
                wanted[real], links = Mount(kind, real), links | passed
    for path, source in sandbox.stand_ins.items():
        real, passed = follow(str(path))
        wanted[real], links = Mount("stand-in", str(source)) if source else Mount("empty"), links | passed
    for path, content in sandbox.files.items():
        wanted[os.path.join(os.path.realpath(path.parent), path.name)] = Mount("file", content)
    return wanted, links


def _around(place: str, mounts: Mounts) -> tuple[str, Mount]:
    """Returns the nearest mount that holds a place. The root is an empty folder."""
    while place := place.rpartition("/")[0]:
        if place in mounts:
            return place, mounts[place]
    return "", Mount("empty")


def _between(outer: str, place: str) -> list[str]:
    return [place[:n] for n, letter in enumerate(place) if letter == "/" and n > len(outer)]
