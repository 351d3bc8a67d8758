"""Lays out the home: the folder (`SUPERLOOP_HOME`) that holds all of a node's state."""

import hashlib
import os
import re
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import platformdirs

from superloop.config.privacy import close_to_others, private_folder
from superloop.model.errors import BadInput
from superloop.model.settings import Settings
from superloop.model.target import Target

RUN_FOLDERS = ("work", "runs", "trash", "caches")
"""Jobs write below these folders without asking `Home.folder` for them."""
OTHER_ENTRIES = ("kept", "locks", "logs", "redis", "stack", "starts", "variables", "workflows")


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def from_environment(cls) -> Self:
        path = Path(os.environ.get("SUPERLOOP_HOME") or platformdirs.user_state_dir("superloop"))
        if path.is_file():
            raise BadInput(f"SUPERLOOP_HOME is a file, not a folder: {path}")
        return cls(path.expanduser().resolve())

    @property
    def config(self) -> Path:
        return self.path / "config.toml"

    @property
    def runs(self) -> Path:
        return self.path / "runs"

    @property
    def workflows(self) -> Path:
        """This holds the snapshots of users' own workflows, each in a folder that is named by its digest."""
        return self.path / "workflows"

    @property
    def trash(self) -> Path:
        return self.path / "trash"

    def work(self, run_id: str) -> Path:
        return self.path / "work" / run_id

    def folders_of(self, run_id: str, settings: Settings, target: Target) -> tuple[Path, Path]:
        """Returns where a run's folder and its workspace go on this node."""
        runs = Path(settings.runs_dir).expanduser().resolve() if settings.runs_dir else self.runs
        if settings.in_place:
            return runs / run_id, Path(target.location)
        # Some projects depend on the name of their folder.
        name = Path(target.location).name
        if target.is_url:  # one with no path ends in its login and its host
            name = Path(target.location.partition("?")[0]).name.rpartition("@")[2]
        name = name.removesuffix(".git") or "workspace"
        return runs / run_id, self.work(run_id) / "clone" / name

    def folder(self, name: str) -> Path:
        """Returns a private folder inside the home, and makes it if need be.

        A home that exists keeps its own mode, since the user may keep other things there.
        """
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        return self.path if name == "." else private_folder(self.path / name)

    def close_to_others(self) -> None:
        """Makes private whatever superloop has in the home, including what an earlier release left open."""
        for name in (*RUN_FOLDERS, *OTHER_ENTRIES):
            close_to_others(self.path / name)

    def make_folders_of(self, run_id: str, run_dir: Path) -> None:
        """Makes the private folders that a run's job writes in."""
        for name in RUN_FOLDERS:
            self.folder(name)
        private_folder(self.work(run_id))
        private_folder(run_dir)

    def log(self, service: str) -> Path:
        return self.folder("logs") / f"{service}.log"

    @property
    def socket(self) -> Path:
        """The embedded server's socket, whose path must be short and must fit in a URL as it is."""
        inside = self.path / "redis" / "redis.sock"
        if re.fullmatch(r"[\w/.-]{1,100}", str(inside), re.ASCII):
            return inside
        digest = hashlib.sha256(os.fsencode(self.path)).hexdigest()[:16]
        return Path(f"/tmp/superloop-{os.getuid()}-{digest}/redis.sock")

    @property
    def redis_url(self) -> str:
        return f"unix://{self.socket}"

    @cached_property
    def node(self) -> str:
        """The node's id, made on first use. If two commands race, the first to link its file wins."""
        file = self.path / "node"
        if not file.exists():
            with tempfile.NamedTemporaryFile("w", dir=self.folder(".")) as draft, suppress(FileExistsError):
                print(secrets.token_hex(4), file=draft, flush=True)
                os.link(draft.name, file)
        return file.read_text().strip()
