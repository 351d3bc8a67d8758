"""The git directory that an agent sees in its workspace. It only borrows from superloop's own.

So whatever the agent does to it, the run's history is unharmed, and it can be made again in a moment.
"""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from superloop.model.run_parts import Work
from superloop.model.text import listing
from superloop.process.disk import remove
from superloop.workspace import checkout, filters, git_guard, index, repository
from superloop.workspace.file_state import fingerprint
from superloop.workspace.git import Git, GitFailed
from superloop.workspace.leaks import Leaks

OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
    "BISECT_LOG": "bisect",
}


class State(NamedTuple):
    head: str
    has_stash: bool
    entries: index.Difference


def _link_to(git_dir: Path) -> bytes:
    """Returns the text of a `.git` file. It is no symbolic link, which Codex's sandbox would refuse."""
    return b"gitdir: " + os.fsencode(git_dir) + b"\n"


class AgentGit:
    def __init__(self, own: Git, git_dir: Path, branch: str) -> None:
        """`own` is superloop's git, on the same folder."""
        assert own.git_dir
        self._own, self._history, self._branch = own, own.git_dir, branch
        self.git_dir, self._git, self._link = git_dir, own.at(own.folder, git_dir), own.folder / ".git"

    def make(self) -> None:
        remove(self.git_dir)
        repository.derive(self.git_dir, self._history)
        shutil.copy2(self._history / "index", self.git_dir)
        # In a workspace of format 1, the agent left its unfinished work in the history's directory.
        for name in ("refs/stash", "logs/refs/stash", *OPERATIONS):
            if (left := self._history / name).exists():
                remove(self.git_dir / name)
                os.renames(left, self.git_dir / name)
        (self._history / "refs").mkdir(exist_ok=True)
        remove(self._link)
        self._link.write_bytes(_link_to(self.git_dir))
        self.disarm()

    def disarm(self) -> None:
        if self._own.guard:
            git_guard.disarm(self.git_dir, self._history)

    def follow(self, commit: str) -> None:
        """Puts it on the run's branch at the commit that superloop has just made."""
        try:
            checkout.point_at(self.git_dir, self._branch, commit)
            remove(self.git_dir / "index")  # it may be a link
            shutil.copy2(self._history / "index", self.git_dir)
        except OSError:
            self.make()

    @property
    def is_linked(self) -> bool:
        return self._links_to(self.git_dir) and (self.git_dir / "index").is_file()

    @property
    def is_of_format_1(self) -> bool:
        """In a workspace of format 1, the agent has used superloop's own git directory."""
        return self._links_to(self._history) and not self.git_dir.exists()

    def _links_to(self, git_dir: Path) -> bool:
        return self._link.is_file() and self._link.read_bytes() == _link_to(git_dir)

    def state(self) -> State:
        """Reads what the agent has done with git, and raises if its git directory is damaged."""
        if not self.is_linked:
            raise GitFailed("`.git` or its index is gone, or was replaced.")
        asked = "HEAD^{commit}\nHEAD^{tree}\nrefs/stash\n"
        head, tree, stash = self._git("cat-file", "--batch-check=%(objectname)", stdin=asked).split("\n")
        if tree.endswith(" missing"):
            raise GitFailed("Its HEAD names no commit that can be read.")
        entries = index.Difference({}, {})
        if fingerprint(self.git_dir / "index") != fingerprint(self._history / "index"):
            entries = index.difference(self._own, self._git)
        return State(head, not stash.endswith(" missing"), entries)

    def unfinished(self, work: Work, state: State) -> str | None:
        """Says why the files are not the agent's whole and final work, and what to do about it."""
        conflicts = [name for name, entry in state.entries.agents.items() if entry.tag == index.UNMERGED]
        where = f", with conflicts in {listing(conflicts)}" if conflicts else ""
        for marker, operation in OPERATIONS.items():
            if (self.git_dir / marker).exists():
                return f"It stopped in the middle of a git {operation}{where}. Finish or abort that."
        if conflicts:
            return f"It left unresolved conflicts in {listing(conflicts)}. Resolve them, and `git add` them."
        if state.has_stash:
            return "It left work in `git stash`. Pop what belongs to the work, and drop the rest."
        if state.head != work.commit and not repository.is_ancestor(self._git, work.base, "HEAD"):
            return (
                f"Its HEAD no longer follows from the starting commit {work.base[:12]}, "
                "so its files may undo other "
                f"people's work. Put the work on top of that commit, on the branch {self._branch}."
            )
        return None

    def side_work(self) -> list[str]:
        """Names the branches and the worktrees in which the agent left work that its HEAD lacks."""
        asked = "for-each-ref", "--format=%(objectname) %(refname:lstrip=2)"
        found = []
        if own := self._git.maybe(*asked, "--no-merged=HEAD", "refs/heads"):
            known = {line.partition(" ")[0] for line in self._own(*asked).splitlines()}
            lines = (line.split(" ") for line in own.splitlines())
            found += [f"the branch {name}" for commit, name in lines if commit not in known]
        for folder in self.worktrees():
            git = self._own.nested(folder)
            commits = git.maybe("rev-list", "-1", "HEAD", "--not", "--branches", "--tags", "--remotes")
            if commits or git.maybe("status", "--porcelain", "--untracked-files=normal"):
                found.append(f"the worktree {folder}")
        return found

    def worktrees(self) -> list[Path]:
        links = (
            Path(os.fsdecode(file.read_bytes()).rstrip("\n"))
            for file in self.git_dir.glob("worktrees/*/gitdir")
        )
        return [link.parent for link in links if link.is_file()]

    def head(self) -> str | None:
        return self._git.maybe("rev-parse", "--verify", "--quiet", "HEAD^{commit}")

    def has_left(self, commit: str) -> bool:
        """Returns True if HEAD is not on the run's branch, and does not follow from `commit` either."""
        is_on_branch = self._git.maybe("symbolic-ref", "HEAD") == f"refs/heads/{self._branch}"
        return not (is_on_branch or repository.is_ancestor(self._git, commit, "HEAD"))

    @property
    def with_own_history(self) -> Git:
        """This is superloop's git, which can also read the agent's commits."""
        return self._own.with_env(GIT_ALTERNATE_OBJECT_DIRECTORIES=f'"{self.git_dir}/objects"')

    def commits_for(self, base: str, last: str, head: str, tree: str, leaks: Leaks) -> str:
        """Returns the commit to put `tree` on: the agent's HEAD, if its own commits are fit to deliver.

        They are fit if they hold no known secret, and touch only files that `tree` delivers and that have
        no filter. Any others may hold a secret that the agent took out again, or stored in plaintext.
        """
        both = self.with_own_history
        follows = (each for each in (last, base) if repository.is_ancestor(both, each, head))
        # An agent that has rewritten the run's commits wants the old ones gone.
        if (start := next(follows, None)) is None:
            return last
        own = head, "--not", start, f"--exclude={self._branch}", "--branches", "--tags", "--remotes"
        try:
            if not leaks.are_clean(both, own):
                return start
            names = "--name-only", "--no-renames", "-z"
            options = "--format=", "--no-show-signature", "--diff-merges=first-parent"
            touched = both.names("log", *options, *names, *own, "--")
            delivered = set(self._own.names("diff", *names, start, tree, "--"))
            if not delivered.issuperset(touched) or filters.of_files(self._own, touched):
                return start
            both(
                "pack-objects",
                "--quiet",
                "--revs",
                self._history / "objects/pack/pack",
                stdin=f"{head}\n^{start}\n",
            )
        except GitFailed:
            return start
        return head
