"""Finds the user's git hooks, as the base branch has them. Work cannot change the hooks that judge it."""

import os
import shlex
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from superloop.model.target import Target
from superloop.process.disk import is_beyond_link, remove_links
from superloop.workspace import checkout, git_config
from superloop.workspace.excludes import exclude, literal
from superloop.workspace.git import Git

OF_MERGE = ("pre-merge-commit", "prepare-commit-msg", "commit-msg")
OF_COMMIT = ("pre-commit", "prepare-commit-msg", "commit-msg")
AFTERWARDS = ("post-merge", "post-commit")


@dataclass(frozen=True)
class Hooks:
    programs: dict[str, Path]
    """The executable hooks, by name."""
    folders: list[Path]
    """What a sandbox must hold for them to run."""

    def among(self, names: tuple[str, ...]) -> list[str]:
        return [name for name in names if name in self.programs]

    def install(self, folder: Path) -> None:
        """Makes a hooks folder with the hooks that can refuse a commit. Each keeps its own path as `$0`."""
        folder.mkdir()
        for name in self.among((*OF_MERGE, *OF_COMMIT)):
            script = f'#!/bin/sh\nexec {shlex.quote(str(self.programs[name]))} "$@"\n'
            (folder / name).write_bytes(os.fsencode(script))
            (folder / name).chmod(0o755)


def at(git: Git, target: Target, base: str, scratch: Path) -> Hooks:
    """Returns the target's hooks. Those among its files are taken from `base`, in the mirror `git`."""
    users = Git(Path(os.sep)) if target.is_url else Git.of_user(Path(target.location))
    has_files = not (target.is_url or users.git_dir)
    root = users.folder.resolve() if has_files else scratch / "base"
    folder = _folder_of(users, target, root)
    if folder is None:
        return Hooks({}, [])

    @cache
    def base_files() -> Path:
        assert git.git_dir
        checkout.make(git.at(scratch / "base"), git.git_dir, base, target, "base")
        return scratch / "base"

    def as_in_base(path: Path) -> Path:
        if not path.is_relative_to(root) or ".git" in path.relative_to(root).parts:
            return path
        copy = base_files() / path.relative_to(root)
        if has_files:  # a tool such as husky writes hooks that git ignores
            _add_untracked(users, path, base_files())
        return copy

    folder = as_in_base(folder.resolve())
    programs = {}
    for name in {*OF_MERGE, *OF_COMMIT, *AFTERWARDS}:
        program = folder / name
        if program.is_symlink() and (copy := as_in_base(program.resolve())) != program.resolve():
            program = scratch / name  # a hook may go by the name that it is called with
            program.symlink_to(copy)
        if program.is_file() and os.access(program, os.X_OK):
            programs[name] = program
    # husky's hooks, in a folder named `_`, do nothing unless they find their scripts in the folder above.
    return Hooks(programs, [scratch, folder.parent if folder.name == "_" else folder, *programs.values()])


def lend_tools(target: Target, git: Git) -> list[Path]:
    """Links the user's installed packages into a checkout that has none, and returns their folders.

    A hook expects the linter that is in the user's `node_modules` or virtual environment.
    """
    root, lent = Path(target.location), []
    if target.is_url or Git.of_user(root).git_dir or is_beyond_link(git.folder, ".git/info/exclude"):
        return []
    for name in Git(root).names("ls-files", "-z", "--others", "--directory"):
        original, link = root / name, git.folder / name
        is_installed = original.name == "node_modules" or (original / "pyvenv.cfg").is_file()
        if (
            is_installed
            and link.parent.is_dir()
            and not (os.path.lexists(link) or is_beyond_link(git.folder, name))
        ):
            link.symlink_to(original)
            remove_links(git.folder / ".git/info")
            exclude(git.folder / ".git", [literal(name.rstrip("/"))])
            lent.append(original)
    return lent


def _folder_of(users: Git, target: Target, root: Path) -> Path | None:
    """A URL has only the user's global settings."""
    if path := dict(git_config.entries(users)).get("core.hookspath"):
        return root / os.path.expanduser(path)
    if target.is_url:
        return None
    return Path(users("rev-parse", "--path-format=absolute", "--git-common-dir"), "hooks")


def _add_untracked(users: Git, path: Path, copy: Path) -> None:
    for name in users.names("--literal-pathspecs", "ls-files", "-z", "--others", "--", path):
        if not (os.path.lexists(copy / name) or is_beyond_link(copy, name) or name.endswith("/")):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(users.folder / name, copy / name, follow_symlinks=False)
