"""Runs the git program on one repository."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from superloop.model.errors import Problem
from superloop.model.text import one_line

# No hook or monitor that an agent configured, and no background process that could outlive a job.
QUIET = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")
IDENTITY = ("-c", "user.name=superloop", "-c", "user.email=superloop@localhost")
# Set when superloop is started from a hook; they would aim every command at that repository.
REDIRECTS = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}
TIME_LIMIT = 3600


class GitFailed(Problem):
    pass


@dataclass(frozen=True)
class Git:
    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)
    git_dir: Path | None = None
    """The git directory. Naming it keeps a deleted `.git` from sending git to a repository further up."""

    def __call__(self, *args: str | Path, stdin: str = "") -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin)).removesuffix("\n")

    def maybe(self, *args: str | Path) -> str | None:
        """Runs a git command, and returns None if it fails."""
        try:
            return self(*args)
        except GitFailed:
            return None

    def names(self, *args: str | Path) -> list[str]:
        """Runs a git command that is given `-z`, and splits its output into names."""
        return [name for name in os.fsdecode(self.raw(*args)).split("\0") if name]

    def inside(self, path: str | Path) -> Self:
        return replace(self, folder=self.folder / path, git_dir=None)

    def raw(self, *args: str | Path, stdin: str = "", seconds: float = TIME_LIMIT) -> bytes:
        place = ["--git-dir", str(self.git_dir), "--work-tree", str(self.folder)] if self.git_dir else []
        inherited = {name: value for name, value in os.environ.items() if name not in REDIRECTS}
        try:
            done = subprocess.run(
                ["git", "-C", self.folder, *place, *(w for c in QUIET for w in ("-c", c)), *args],
                input=os.fsencode(stdin),
                capture_output=True,
                env={**inherited, "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **self.env},
                start_new_session=True,
                timeout=seconds,
            )
        except FileNotFoundError:
            raise GitFailed("git is not installed, or is not on PATH.") from None
        except subprocess.TimeoutExpired:
            raise GitFailed(f"git gave no answer in {seconds:.0f} s.") from None
        if done.returncode:
            said = (done.stderr or done.stdout).decode(errors="replace")
            raise GitFailed(f"git says: {one_line(said, 400) or f'exit {done.returncode}'}")
        return done.stdout


def nul_joined(names: Iterable[str]) -> str:
    return "".join(f"{name}\0" for name in names)
