"""Defines a workspace: the folder in which a run's agent works, with a git history kept outside it.

`Clone` and `InPlace` are the two kinds.
"""

import json
import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from superloop.model.branches import default_branch
from superloop.model.journal import Journal
from superloop.model.messages import message_of, step_line, subject_of
from superloop.model.run import Run
from superloop.model.status import Evidence
from superloop.model.text import printable
from superloop.model.tracker_text import closing_nothing
from superloop.process.disk import remove, write_atomically
from superloop.process.sandbox.profile import Sandbox
from superloop.workspace import checkout, confinement
from superloop.workspace.commits import DIFF, Commits
from superloop.workspace.excludes import exclude_files
from superloop.workspace.git import IDENTITY, Git
from superloop.workspace.git_guard import RunGuard
from superloop.workspace.leaks import Leaks


def branch_of(run: Run) -> str:
    """Returns the branch that the run's own checkouts are on, whatever it is called in the target."""
    return default_branch(run)


def git_for(run: Run, env: Mapping[str, str] | None = None, should_stop: Callable[[], bool] = bool) -> Git:
    """Returns git as a run uses it. It finds a filter's program on the submitter's PATH."""
    path = os.pathsep.join([run.placement.path, *os.get_exec_path()])
    return Git(
        Path(os.sep),
        {"PATH": path, **(env or {})},
        should_stop=should_stop,
        stall=run.settings.git_stall,
        guard=RunGuard(run) if run.settings.sandbox else None,
    )


def file_changes(git: Git, old: str, new: str) -> dict[str, str]:
    """Says of each file that differs whether it was added, deleted or changed."""
    words = git.names("diff-tree", "-r", "--name-status", "--no-renames", "-z", old, new, "--")
    kinds = {"A": "added", "D": "deleted"}
    return {
        printable(name): kinds.get(how, "changed") for how, name in zip(words[::2], words[1::2], strict=True)
    }


@lru_cache(maxsize=256)
def _tree_of(history: Path, commit: str) -> str:
    return Git(history, git_dir=history)("rev-parse", f"{commit}^{{tree}}")


@dataclass(frozen=True)
class Fault:
    """Something that an agent did to its workspace, which fails its call."""

    detail: str
    has_work: bool
    """If true, the files are still fit to commit."""


class Workspace(ABC):
    took_agents_history = False
    """True once a commit has been built on an agent's own commits, which may have merged the base branch."""

    def __init__(self, run: Run, folder: Path, git: Git) -> None:
        """`folder` is the run's private folder in its node's home, which holds the git history."""
        self._run, self.folder = run, folder
        self.venv = folder / "venv"
        self.history = folder / "git"
        self.git = git.at(run.placement.workspace, self.history)
        self.repo = git.at(self.history, self.history)
        """This git reads and writes only the history, so it works even if the files are gone."""
        self.commits = Commits(self.repo)
        self.leaks = Leaks(self.git, run)
        # Lists the files that are never to be committed. It is written last, so it also means "made".
        self._private = folder / "private.json"

    @property
    def exists(self) -> bool:
        return self._private.exists() and (self.history / "index").exists() and self.git.folder.is_dir()

    @property
    def agents_git_dir(self) -> Path:
        """The git directory that an agent's tools must be able to write to."""
        return self.history

    @property
    def sandbox(self) -> Sandbox | None:
        """The sandbox of the commands that run here, if the run has one."""
        return confinement.of_checkout(self._run, self.git.folder, self.venv, self.history)

    @property
    def cache(self) -> Path | None:
        """The package cache of those commands. There is none where the checks run too."""
        return None

    def disarm(self) -> None:
        """Undoes what a sandboxed command has left for git to run. Call it once its processes are gone."""
        return

    def invalidate(self) -> None:
        """Marks the workspace as missing, so that it is made anew."""
        self._private.unlink(missing_ok=True)

    @abstractmethod
    def create(self, own_folders: list[Path]) -> str:
        """Makes the workspace, or what is missing of it, and returns its commit.

        `own_folders` are superloop's, and may lie inside the user's folder.
        """

    @abstractmethod
    def before_setup(self) -> None:
        """Supplies what `--setup` needs and the commit lacks."""

    @abstractmethod
    def after_setup(self) -> str:
        """Notes the state that the agent starts from, and returns what the user should know of it."""

    @abstractmethod
    def before_call(self, *, writes: bool) -> str:
        """Makes the workspace ready for an agent, and returns the tree that it starts from."""

    @abstractmethod
    def after_call(self, *, writes: bool) -> Fault | None:
        """Repairs what an agent has broken. Call it only after every process of the call is gone."""

    @abstractmethod
    def tree(self) -> str:
        """Stores the work as it is now, and returns the id of its git tree."""

    @abstractmethod
    def rewind(self, tree: str | None = None) -> None:
        """Undoes whatever the run's commit does not hold, if this kind of workspace can.

        `tree` is what `tree()` has just returned, and saves another look at every file.
        """

    @abstractmethod
    def put_back(self, source: str, files: Sequence[str]) -> bool:
        """Makes the files what they are in `source`, and returns False if this kind of workspace cannot."""

    @abstractmethod
    def checks_run_here(self, commit: str) -> bool:
        """Returns True if the commit's checks must run here, and not in a clean checkout."""

    @abstractmethod
    def publish(self, evidence: Evidence | None) -> None:
        """Delivers the run's work, and notes its branch and commit if that takes a branch."""

    def undeliverable(self) -> list[str]:
        """Gives a sentence for each kind of work that is here and cannot be delivered."""
        return []

    def left_out(self) -> list[str]:
        """Lists what the agents have written that the delivery leaves out."""
        return []

    def unpublished(self, journal: Journal) -> str | None:
        """Says what would be lost if the workspace were removed."""
        return None

    def unrecorded_changes(self, commands: list[str]) -> list[str]:
        """Lists the guarded files that have changed in a way that the history does not show."""
        return []

    def answerable_since(self, tree_at_start: str) -> str:
        """Returns the tree from which a call's changes are counted, given the one that it started from."""
        return tree_at_start

    def commit(self, tree: str, subject: str = "", account: str = "", *, squash: bool = False) -> None:
        """Makes `tree` the run's work. Unless `squash`, an agent's own commits may be kept."""
        run = self._run
        parents = [run.work.commit] if squash else self._parents_for(tree)
        commit = parents[0]
        conflict = run.work.conflict or (run.round if run.round and run.round.conflicts else None)
        if conflict:  # the merge is replaced, so that no commit on the branch has conflict markers
            parents, subject = conflict.parents, self.repo("log", "-1", "--format=%s", run.work.commit)
            commit = run.work.commit
        if self.tree_of(commit) != tree or (len(parents) > 1 and not conflict):
            subject = subject or subject_of([account], file_changes(self.repo, commit, tree))
            commit = self.commit_tree(tree, parents, message_of(subject, account, step_line(run)))
        self._point_at(commit)
        run.work.commit, run.work.changed = commit, tree != self.tree_of(run.work.base)

    def keep_private(self, files: list[str]) -> None:
        every = sorted({*self._private_files(), *files})
        exclude_files(self.history, files)
        write_atomically(self._private, json.dumps(every).encode())

    def clear_locks(self) -> None:
        """Deletes git's stale lock files. Call it only after every process of the last attempt is gone."""
        self.disarm()
        for git_dir in {self.history, self.agents_git_dir}:
            for pattern in ("*.lock", "refs/**/*.lock", "logs/**/*.lock"):
                for lock in git_dir.glob(pattern):
                    remove(lock)

    def tree_aside(self) -> str:
        """Works like `tree`, but leaves the index alone, so it is safe outside the run's job."""
        with tempfile.TemporaryDirectory(prefix="superloop-") as folder:
            index = shutil.copy2(self.history / "index", folder)
            return type(self)(self._run, self.folder, self.git.with_env(GIT_INDEX_FILE=index)).tree()

    def tree_of(self, commit: str) -> str:
        return _tree_of(self.history, commit)

    def diff(self, *options: str, since: str | None = None) -> bytes:
        """Returns the diff from the run's base, or from `since`, to its latest commit."""
        return self.repo.raw(*DIFF, *options, since or self._run.work.base, self._run.work.commit, "--")

    def commit_tree(self, tree: str, parents: list[str], message: str) -> str:
        """Commits in the name that the repository's settings give, or else in superloop's."""
        message = self.leaks.masked(message)
        if self._run.is_for_forge:
            message = closing_nothing(message)
        command = [
            "commit-tree",
            "--no-gpg-sign",
            *(word for parent in parents for word in ("-p", parent)),
            tree,
        ]
        as_user = self.repo.maybe("-c", "user.useConfigOnly=true", *command, stdin=f"{message}\n")
        return as_user or self.repo(*IDENTITY, *command, stdin=f"{message}\n")

    def _parents_for(self, tree: str) -> list[str]:
        return [self._run.work.commit]

    def _point_at(self, commit: str) -> None:
        checkout.point_at(self.history, branch_of(self._run), commit)

    def _private_files(self) -> list[str]:
        return list(json.loads(self._private.read_text())) if self._private.exists() else []
