"""Defines a workspace: the folder in which a run's agent works, with a git history kept outside it.

`Clone` and `InPlace` are the two kinds.
"""

import json
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from superloop.model.journal import Journal
from superloop.model.run import Run
from superloop.model.text import one_line
from superloop.process.disk import write_atomically
from superloop.workspace.git import IDENTITY, Git, nul_joined

DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--src-prefix=a/", "--dst-prefix=b/")


def branch_of(run: Run) -> str:
    return f"superloop/{run.id}"


@lru_cache(maxsize=256)
def _tree_of(history: Path, commit: str) -> str:
    return Git(history, git_dir=history)("rev-parse", f"{commit}^{{tree}}")


class Workspace(ABC):
    def __init__(self, run: Run, folder: Path, env: Mapping[str, str] | None = None) -> None:
        """`folder` is the run's private folder in its node's home, which holds the git history."""
        self._run, self.folder = run, folder
        self.venv = folder / "venv"
        self.history = folder / "git"
        self.git = Git(run.placement.workspace, env or {}, self.history)
        # Lists the files that are never to be committed. It is written last, so it also means "made".
        self._private = folder / "private.json"

    @property
    def exists(self) -> bool:
        return self._private.exists()

    def invalidate(self) -> None:
        """Marks the workspace as missing, so that it is made anew."""
        self._private.unlink(missing_ok=True)

    @abstractmethod
    def create(self, own_folders: list[Path]) -> str:
        """Makes the workspace, and returns its first commit.

        `own_folders` are superloop's, and may lie inside the user's folder.
        """

    @abstractmethod
    def before_setup(self) -> None:
        """Supplies what `--setup` needs and the commit lacks."""

    @abstractmethod
    def after_setup(self) -> str:
        """Notes the state that the agent starts from, and returns what the user should know of it."""

    @abstractmethod
    def rewind(self) -> None:
        """Undoes whatever the run's commit does not hold, if this kind of workspace can."""

    @abstractmethod
    def put_back(self, source: str, files: Sequence[str]) -> bool:
        """Makes the files what they are in `source`, and returns False if this kind of workspace cannot."""

    @abstractmethod
    def checks_run_here(self, commit: str) -> bool:
        """Returns True if the commit's checks must run here, and not in a clean checkout."""

    @abstractmethod
    def publish(self) -> str | None:
        """Delivers the run's commit, and returns the branch if that takes one."""

    def undeliverable(self) -> list[str]:
        """Lists the places that hold work which cannot be delivered."""
        return []

    def unpublished(self, journal: Journal) -> str | None:
        """Says what would be lost if the workspace were removed."""
        return None

    def unrecorded_changes(self, commands: list[str]) -> list[str]:
        """Lists the guarded files that have changed in a way that the history does not show."""
        return []

    def commit(self, tree: str, subject: str = "", *, squash: bool = False) -> None:
        """Makes `tree` the run's work. An agent's own commits are kept if they are fit to deliver."""
        run, last = self._run, self._run.work.commit
        head = last if squash else self.git.maybe("rev-parse", "--verify", "--quiet", "HEAD") or last
        commit = head if head == last or self._may_deliver(last, head) else last
        if self.tree_of(commit) != tree:
            message = f"{one_line(subject or run.goal, 72)}\n\nsuperloop run {run.id}, step {run.job.step}"
            commit = self.commit_tree(tree, [commit], message)
        self._point_at(commit)
        run.work.commit, run.work.changed = commit, tree != self.tree_of(run.work.base)

    def keep_private(self, files: list[str]) -> None:
        write_atomically(self._private, json.dumps(sorted({*self._private_files(), *files})).encode())

    def clear_locks(self) -> None:
        """Deletes git's stale lock files. Call it only after every process of the last attempt is gone."""
        for pattern in ("*.lock", "refs/**/*.lock", "logs/**/*.lock", "modules/**/*.lock"):
            for lock in self.history.glob(pattern):
                lock.unlink()

    def is_at(self, commit: str) -> bool:
        """Returns True if that commit is checked out with nothing changed. It is quicker than `tree`."""
        everything = ("--untracked-files=normal", "--ignore-submodules=none", "--no-ahead-behind")
        lines = self.git.names("status", "--porcelain=v2", "--branch", "-z", *everything)
        return lines == [f"# branch.oid {commit}", f"# branch.head {branch_of(self._run)}"]

    def left_out(self) -> list[str]:
        """Lists what a snapshot skips."""
        found = self.git.names("ls-files", "-z", "--others", "--modified", "--exclude-standard")
        return [*filter(self._skips, found)]

    def likely_tree(self) -> str:
        """Works like `tree`, but is quicker where the files are still those of the run's commit."""
        commit = self._run.work.commit
        return self.tree_of(commit) if self.is_at(commit) else self.tree()

    def tree(self) -> str:
        """Stores the files as they are now, and returns the id of their git tree."""
        paths = [".", *(f":(exclude,literal){name}" for name in self.left_out())]
        self.git("add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=nul_joined(paths))
        if private := self._private_files():
            self.git("update-index", "--force-remove", "-z", "--stdin", stdin=nul_joined(private))
        return self.git("write-tree")

    def tree_aside(self) -> str:
        """Works like `tree`, but leaves the index alone, so it is safe while an agent is at work."""
        with tempfile.TemporaryDirectory(prefix="superloop-") as folder:
            index = shutil.copy2(self.history / "index", folder)
            return type(self)(self._run, self.folder, {**self.git.env, "GIT_INDEX_FILE": str(index)}).tree()

    def tree_of(self, commit: str) -> str:
        return _tree_of(self.history, commit)

    def restore(self, commit: str) -> None:
        """Undoes every change since `commit`. Ignored files, submodules and nested repositories stay."""
        self._point_at(commit)
        self.git("reset", "--quiet", "--hard", "--no-recurse-submodules")
        self.git("clean", "--quiet", "--force", "-d")

    def blend(self, onto: str, source: str, files: Sequence[str]) -> str:
        """Makes a commit off the branch: `onto`, with `files` as in `source`. Either may be a tree."""
        wanted = set(files)
        entries = [e for e in self.git.names("ls-tree", "-r", "-z", source) if e.partition("\t")[2] in wanted]
        aside = replace(self.git, env={**self.git.env, "GIT_INDEX_FILE": str(self.history / "blend.index")})
        aside("read-tree", onto)
        aside("update-index", "--force-remove", "-z", "--stdin", stdin=nul_joined(files))
        aside("update-index", "-z", "--index-info", stdin=nul_joined(entries))
        commit = self.commit_tree(aside("write-tree"), [], "A blend, for checking")
        self.git("update-ref", "refs/tags/superloop-blend", commit)  # so that a clone has it
        return commit

    def patch(self, old: str, new: str, files: Sequence[str], *options: str) -> bytes:
        return self.git.raw(*DIFF, *options, old, self.blend(old, new, files), "--")

    def files(self, commit: str) -> list[str]:
        return self.git.names("ls-tree", "-r", "-z", "--name-only", commit)

    def text(self, commit: str, file: str) -> str:
        """Returns a file's text at a commit, or an empty string if the commit has no such file."""
        return self.git.maybe("cat-file", "blob", f"{commit}:{file}") or ""

    def changed_files(self, old: str, new: str) -> list[str]:
        return self.git.names("diff", "--name-only", "--no-renames", "-z", old, new, "--")

    def diff(self, *options: str, since: str | None = None) -> bytes:
        """Returns the diff from the run's base, or from `since`, to its latest commit."""
        return self.git.raw(*DIFF, *options, since or self._run.work.base, self._run.work.commit, "--")

    def _skips(self, name: str) -> bool:
        """Returns True if a snapshot skips this name: a nested repository, which git lists as a folder."""
        return name.endswith("/")

    def _may_deliver(self, last: str, head: str) -> bool:
        if self.git.maybe("merge-base", "--is-ancestor", last, head) is None:
            return False
        touched = self.git.names(
            "log", "--format=", "--name-only", "--no-renames", "-m", "-z", f"{last}..{head}"
        )
        return set(touched).isdisjoint(self._private_files())

    def commit_tree(self, tree: str, parents: list[str], message: str) -> str:
        flags = [word for parent in parents for word in ("-p", parent)]
        return self.git(*IDENTITY, "commit-tree", "--no-gpg-sign", *flags, tree, stdin=message + "\n")

    def _point_at(self, commit: str) -> None:
        ref = f"refs/heads/{branch_of(self._run)}"
        self.git("update-ref", ref, commit)
        if (self.history / "HEAD").read_bytes() != f"ref: {ref}\n".encode():
            self.git("symbolic-ref", "HEAD", ref)

    def _private_files(self) -> list[str]:
        return list(json.loads(self._private.read_text())) if self.exists else []
