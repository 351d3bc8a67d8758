"""Defines `Sandbox`: the files that a confined command has, and the hosts that it may reach."""

import glob
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from superloop.model.network import Network


@dataclass(frozen=True)
class Sandbox:
    """Nothing is inside but what is listed. Where one path lies in another, the inner one decides."""

    read: tuple[Path, ...] = ()
    write: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    """The folders that stay out, even if they lie in one that is inside."""
    stand_ins: Mapping[Path, Path | None] = field(default_factory=dict)
    """The writable folders that take the place of others. None stands for an empty one in memory."""
    files: Mapping[Path, bytes] = field(default_factory=dict)
    """The files that exist only inside, each with its content."""
    network: Network = field(default_factory=Network)

    def reading(self, *paths: Path) -> Self:
        return replace(self, read=(*self.read, *paths))

    def writing(self, *paths: Path) -> Self:
        return replace(self, write=(*self.write, *paths))

    def standing_in(self, folders: Mapping[Path, Path | None]) -> Self:
        return replace(self, stand_ins={**self.stand_ins, **folders})

    def can_write(self, path: Path) -> bool:
        """Returns True if a path, with its links followed, is among those that a command may write."""
        writable = [*self.write, *filter(None, self.stand_ins.values())]
        return any(path.resolve().is_relative_to(folder.resolve()) for folder in writable)

    def outside(self, pattern: str) -> list[str]:
        """Returns where the files that match a glob inside may be found outside."""
        stood_in = (
            f"{glob.escape(str(source))}{pattern.removeprefix(str(place))}"
            for place, source in self.stand_ins.items()
            if source and pattern.startswith(f"{place}/")
        )
        return [pattern, *stood_in]
