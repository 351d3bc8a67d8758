"""Implements the `--in-place` workspace: the user's own folder, with a private git history.

Nothing in the folder is ever undone.
"""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from superloop.model.errors import Problem
from superloop.model.status import Evidence
from superloop.model.text import listing
from superloop.process.disk import remove
from superloop.process.sandbox.profile import Sandbox
from superloop.workspace import fingerprints
from superloop.workspace.excludes import CACHES, exclude, literal
from superloop.workspace.git import nul_joined
from superloop.workspace.workspace import Fault, Workspace

MAX_FILE_BYTES = 50_000_000


class InPlace(Workspace):
    @property
    def sandbox(self) -> Sandbox | None:
        """The user's own git would run what a command put into `.git`, so that is read-only."""
        sandbox, kept = super().sandbox, [self.git.folder / ".git", self._run.manual_dir]
        return sandbox and sandbox.reading(*(path for path in kept if path and not path.is_symlink()))

    def create(self, own_folders: list[Path]) -> str:
        if self._run.work.base:
            raise Problem(
                "The run's history was deleted, so its start cannot be told. Cancel it, and start again."
            )
        remove(self.history)
        if retried := self._retried_folder:
            shutil.copytree(retried / "git", self.history)
        self.git("init", "--quiet")
        root = self.git.folder
        inner = [str(own.relative_to(root)) for own in own_folders if own.is_relative_to(root)]
        exclude(self.history, [*CACHES, *map(literal, inner)])
        self._ignore_as_the_user_does()
        commit = self.commit_tree(self.tree(), [], "The folder as superloop found it")
        self._point_at(commit)
        self.keep_private([])
        return commit

    def before_setup(self) -> None:
        """Does nothing, because the folder has all that it needs already."""

    def after_setup(self) -> str:
        """Hashes the guarded files. A retry, or a run that began by hand, keeps the original hashes."""
        settings, own = self._run.settings, self.folder / fingerprints.FILE
        earlier = self._retried_folder or self._run.manual_dir
        if earlier and (earlier / fingerprints.FILE).exists():
            shutil.copy(earlier / fingerprints.FILE, own)
        elif not own.exists():
            fingerprints.make(own, self.git.folder, settings.check, settings.protect)
        if skipped := self._skipped():
            return f"Left out of the run's history (over 50 MB, or a repository): {listing(skipped)}."
        return ""

    def before_call(self, *, writes: bool) -> str:
        return self.tree()

    def after_call(self, *, writes: bool) -> Fault | None:
        """Leaves the folder's own git alone, because that is the user's."""
        self.clear_locks()
        return None

    def tree(self) -> str:
        paths = [".", *(f":(exclude,literal){name}" for name in self._skipped())]
        self.git("add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=nul_joined(paths))
        return self.git("write-tree")

    def rewind(self, tree: str | None = None) -> None:
        """Does nothing, because a person may be working in the folder too."""

    def put_back(self, source: str, files: Sequence[str]) -> bool:
        return False

    def checks_run_here(self, commit: str) -> bool:
        return commit == self._run.work.commit

    def publish(self, evidence: Evidence | None) -> None:
        """Does nothing, because the work is in the user's folder already."""

    def unrecorded_changes(self, commands: list[str]) -> list[str]:
        """Lists the changed guarded files, even those that git ignores: the checks run here and see them."""
        return fingerprints.changed_files(
            self.folder / fingerprints.FILE, self.git.folder, commands, self._run.settings.protect
        )

    @property
    def _retried_folder(self) -> Path | None:
        """The folder of the run that this one retries, if that run's history is still there."""
        retry_of = self._run.retry_of
        return self.folder.with_name(retry_of) if retry_of and self._run.work.first_base else None

    def _ignore_as_the_user_does(self) -> None:
        if not (self.git.folder / ".git").exists():
            return
        users = self.git.at(self.git.folder)
        own_rules = users.maybe("rev-parse", "--path-format=absolute", "--git-path", "info/exclude")
        if own_rules and Path(own_rules).exists():
            exclude(self.history, os.fsdecode(Path(own_rules).read_bytes()).splitlines())
        tracked = users.maybe("ls-files", "-z", "--cached", "--ignored", "--exclude-standard") or ""
        files = (name for name in tracked.split("\0") if name and not self._is_repository(name))
        self.git.maybe("update-index", "--add", "--remove", "-z", "--stdin", stdin=nul_joined(files))

    def _skipped(self) -> list[str]:
        """Lists the very large files, and the nested repositories."""
        found = self.git.names("ls-files", "-z", "--others", "--modified", "--exclude-standard")
        return [name for name in found if self._is_repository(name) or self._is_huge(self.git.folder / name)]

    def _is_repository(self, name: str) -> bool:
        """`git add` would run git in such a folder, with that folder's own settings."""
        folder = self.git.folder / name
        return not folder.is_symlink() and os.path.lexists(folder / ".git")

    @staticmethod
    def _is_huge(file: Path) -> bool:
        return file.is_file() and file.lstat().st_size > MAX_FILE_BYTES
