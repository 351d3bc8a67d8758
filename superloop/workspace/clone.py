"""Implements the usual workspace: a private clone of the target, whose work is delivered as a branch."""

from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from superloop.model.journal import Journal
from superloop.workspace import checkout, python
from superloop.workspace.git import IDENTITY, TIME_LIMIT, GitFailed
from superloop.workspace.workspace import Workspace, branch_of


class Clone(Workspace):
    def create(self, own_folders: list[Path]) -> str:
        run, backup = self._run, self._run.placement.backup
        checkout.remove(self.history)
        checkout.remove(self.git.folder)
        checkout.clone(
            self.git, run.target.location, run.work.commit, run.target, backup.ref if backup else None
        )
        self._point_at(run.work.commit)
        self.keep_private([])
        return run.work.commit

    def before_setup(self) -> None:
        run, placement = self._run, self._run.placement
        if not run.target.is_url and self.git("ls-files", "*.py"):
            original = Path(run.target.location)
            placement.import_paths = python.import_paths(
                original, self.git.folder, placement.path, run.settings.check
            )
        self.keep_private(checkout.copy_in(self.git, run.target, run.settings.copy_globs))

    def after_setup(self) -> str:
        if self._run.settings.setup:
            checkout.exclude_untracked(self.git)
        return ""

    def rewind(self) -> None:
        if not self.is_at(self._run.work.commit):
            self.restore(self._run.work.commit)

    def put_back(self, source: str, files: Sequence[str]) -> bool:
        self.git("read-tree", "--reset", "-u", self.blend(self.tree(), source, files))
        return True

    def checks_run_here(self, commit: str) -> bool:
        return False

    def unpublished(self, journal: Journal) -> str | None:
        work = self._run.work
        if not self.exists or not self.git.folder.exists():
            return None
        if places := self.undeliverable():
            return f"it has work inside {places[0]}, which no branch holds"
        if work.changed and not work.branch:
            return "its work was never published"
        if self.tree_aside() != self.tree_of(work.commit):
            return "it has changes that are not on its branch"
        if any(step.in_flight and step.attempts[-1].writes for step in journal.values()):
            return "its last call was never committed"
        return None

    def merge(self, last: str, branch: str, tip: str) -> tuple[str, list[str]]:
        """Merges a branch of the target into `last`. Returns the new commit, or `last` and the conflicts."""
        self.restore(last)
        fetch = ("fetch", "--quiet", "--no-tags", "--", self._run.target.location)
        if self.git.maybe(*fetch, f"refs/heads/{branch}") is None:  # merged, and then deleted
            self.git(*fetch, tip)
        try:
            self.git(
                *IDENTITY, "merge", "--quiet", "--ff", "--no-gpg-sign", "-m", f"Merge {branch}", "FETCH_HEAD"
            )
        except GitFailed:
            conflicts = self.git.names("diff", "--name-only", "--diff-filter=U", "-z")
            self.restore(last)
            if not conflicts:
                raise
            return last, conflicts
        return self.git("rev-parse", "HEAD"), []

    def ignored(self) -> list[str]:
        """Lists what is here but would not be in a clean checkout, apart from `--copy` files and caches."""
        found = set(self.git.names("ls-files", "-z", "--others", "--directory")) - set(self._private_files())
        return sorted(name for name in found if not any(fnmatch(Path(name).name, p) for p in checkout.CACHES))

    def undeliverable(self) -> list[str]:
        """Lists the submodules and nested repositories that hold work which the branch cannot carry."""
        nested = [name.rstrip("/") for name in self.left_out()]
        if not (gitlinks := checkout.gitlinks(self.git)):
            return nested
        declared = checkout.declared_submodules(self.git)
        at_base = {
            entry.partition("\t")[2]: entry.split()[2]
            for entry in self.git.names("ls-tree", "-r", "-d", "-z", self._run.work.base)
        }
        links = [
            path
            for path in gitlinks
            if (self._holds_work(path, at_base.get(path)) if path in declared else path not in at_base)
        ]
        return [*nested, *links]

    def publish(self) -> str:
        branch = branch_of(self._run)
        try:
            self.push(f"{self._run.work.commit}:refs/heads/{branch}")
        except GitFailed as error:
            if self.git.maybe("ls-remote", "--", self._run.target.location, f"refs/heads/{branch}"):
                raise GitFailed(f"The target has another {branch}: rename it. {error}") from None
            raise
        return branch

    def push(self, refspec: str, *options: str, seconds: float = TIME_LIMIT) -> None:
        alone = ("--no-follow-tags", "--recurse-submodules=no", "--no-signed")
        self.git.raw(
            "push", "--quiet", *alone, *options, "--", self._run.target.location, refspec, seconds=seconds
        )

    def _holds_work(self, path: str, base: str | None) -> bool:
        inner = self.git.inside(path)
        if not (inner.folder / ".git").exists():
            return inner.folder.is_dir() and any(inner.folder.iterdir())
        known = ["--remotes", "--tags", *([base] if base else [])]
        return bool(inner("status", "--porcelain") or inner("rev-list", "-1", "--all", "--not", *known))
