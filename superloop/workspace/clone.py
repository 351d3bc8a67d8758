"""Implements the usual workspace: a private copy of the target, whose work is delivered as a branch."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from superloop.model.journal import Journal
from superloop.model.status import Evidence
from superloop.model.text import listing
from superloop.process.disk import is_beyond_link, remove, remove_links
from superloop.process.sandbox.profile import Sandbox
from superloop.workspace import (
    bases,
    checkout,
    child_refs,
    copies,
    delivery,
    filters,
    git_guard,
    history,
    python,
    rewording,
)
from superloop.workspace.agent_git import AgentGit
from superloop.workspace.commits import Commits
from superloop.workspace.excludes import exclude, exclude_files, literal
from superloop.workspace.git import GitFailed, nul_joined
from superloop.workspace.index import HIDDEN
from superloop.workspace.repository import is_ancestor
from superloop.workspace.undeliverable import objections
from superloop.workspace.workspace import Fault, Workspace, branch_of
from superloop.workspace.worktree import WorkTree


class Clone(Workspace):
    _kept_its_files = False
    """True after a repair. The files may then hold work that is not committed."""

    @property
    def agents_git_dir(self) -> Path:
        return self.folder / git_guard.AGENT_GIT

    @property
    def sandbox(self) -> Sandbox | None:
        sandbox, cache = super().sandbox, self.cache
        if not (sandbox and cache):
            return None
        cache.mkdir(parents=True, exist_ok=True)
        return sandbox.writing(self.agents_git_dir, cache)

    @property
    def cache(self) -> Path | None:
        """The sandboxed runs of one target share it."""
        if not self._run.settings.sandbox:
            return None
        target = hashlib.sha256(os.fsencode(self._run.target.location)).hexdigest()[:16]
        return self.folder.parents[1] / "caches" / target

    def disarm(self) -> None:
        self._agents.disarm()

    def create(self, own_folders: list[Path]) -> str:
        """Makes or repairs the workspace. Files that have outlived the history are committed."""
        run, commit = self._run, self._run.work.commit
        has_files, private = self._private.exists() and self.git.folder.is_dir(), self._private_files()
        remove(self.history / "index")
        if is_lost := not self.holds(commit):
            history.make(self.repo, run)
        checkout.point_at(self.history, branch_of(run), commit)
        if has_files:
            self.git("read-tree", commit)
        else:
            for stale in (self._private, self._setup_file, self.git.folder):
                remove(stale)
            self.git.folder.mkdir(parents=True)
            checkout.check_out(self.git, commit)
            checkout.add_submodules(self.git, run.target.location, borrow=False)
        self._agents.make()
        self.keep_private(private if has_files else [])
        self._kept_its_files = has_files
        if has_files and is_lost:
            self.commit(self.tree(), "Save the files of a workspace that was damaged", squash=True)
        return run.work.commit

    @property
    def is_of_format_1(self) -> bool:
        return self._agents.is_of_format_1

    def holds(self, commit: str) -> bool:
        """Returns True if the history can give every file of the commit."""
        return self.history.is_dir() and history.is_readable(self.repo, commit)

    def discard_if_damaged(self) -> bool:
        """After git has failed, returns True if our own files were the cause. They are then made again."""
        if not self.exists or (self.holds(self._run.work.commit) and self.git.maybe("ls-files") is not None):
            return False
        remove(self.history / "index")
        return True

    def before_setup(self) -> None:
        run, placement = self._run, self._run.placement
        if not run.target.is_url and self.git("ls-files", "*.py"):
            original = Path(run.target.location)
            placement.import_paths = python.import_paths(
                original, self.git.folder, placement.path, run.settings.check
            )
        self._copy_in()
        if self._kept_its_files or self.unfinished():
            self.tree()  # so that the agent's changes are not taken for those of `--setup`

    def after_setup(self) -> str:
        """Keeps what `--setup` made or changed out of the commits. Agents may add to its folders."""
        made = ("ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
        notes = []
        if self._run.settings.setup:
            status = self.git.names(
                "status",
                "--porcelain",
                "-z",
                "--no-renames",
                "--ignored=matching",
                "-unormal",
                "--ignore-submodules",
            )
            ignored = [line[3:] for line in status if line[0] == "!"]
            self.keep_private([*self._files.untracked(), *ignored])
            for path in checkout.submodules(self.git):
                inner = self.git.folder / path / ".git"
                if inner.is_dir() and not is_beyond_link(self.git.folder, f"{path}/.git/info"):
                    new = self.git.nested(inner.parent).names(*made)
                    remove_links(inner / "info")
                    exclude(inner, map(literal, new))
            if changed := self._files.record_setup():
                notes.append(
                    f"--setup changed {listing(changed)}, "
                    "which is delivered only if the agent changes it too."
                )
        if (self.git.folder / ".gitattributes").exists():
            wanted = filters.of_files(self.git, self.git.names("ls-files", "-z")).values()
            for name in sorted(filters.lacking(self.git, {*wanted})):
                notes.append(
                    f"The filter {name} is not set up in the target, so its files cannot be read or changed."
                )
        self.keep_private([])  # `left_out` takes any file that is newer than this list for an agent's
        return " ".join(notes)

    def keep_private(self, files: list[str]) -> None:
        super().keep_private(files)
        exclude_files(self.agents_git_dir, files)

    def before_call(self, *, writes: bool) -> str:
        if not self._agents.is_linked:
            self._agents.make()
        if not all(os.path.lexists(self.git.folder / name) for name in self._private_files()):
            self._copy_in()  # as after `git clean -x`
        if writes:
            return self.tree()
        self.rewind()
        work = self._run.work
        work.left_out = [*dict.fromkeys([*work.left_out, *self.leaks.files])]  # `after_call` keeps these
        return self.tree_of(self._run.work.commit)

    def after_call(self, *, writes: bool) -> Fault | None:
        if self.exists and not any(self.git.folder.iterdir()):
            remove(self.git.folder)
        if not self.exists:
            return Fault(
                "Its workspace was deleted or damaged, and is made again from what is left.", has_work=False
            )
        self.clear_locks()
        if self._agents.is_of_format_1:
            self._agents.make()
        try:
            state = self._agents.state()
        except GitFailed as error:
            self._agents.make()
            return Fault(
                f"It damaged its git folder, which was made again. Its files are kept. {error}", has_work=True
            )
        if hidden := [
            name
            for name, entry in state.entries.agents.items()
            if entry.tag == HIDDEN and not os.path.lexists(self.git.folder / name)
        ]:
            self.git.maybe("checkout-index", "--quiet", "-z", "--stdin", stdin=nul_joined(hidden))
            self._agents.make()
            return Fault(
                f"It set a sparse checkout, which hid {listing(hidden)}. That was undone.", has_work=True
            )
        unfinished = self._agents.unfinished(self._run.work, state)
        if unfinished and writes:
            self.tree()  # so that its new files do not count as left out
            return Fault(f"{unfinished} Nothing of this call is committed yet.", has_work=False)
        if unfinished:
            self._agents.make()
        if not writes:
            pending = self._files.pending()
            for name in [*(name for name in pending if name.endswith("/")), *self.leaks.withhold(pending)]:
                if self.leaks.shown(name) not in self._run.work.left_out:
                    self._files.discard(name)
        else:
            checkout.update_submodules(self.git, self._run.target.location, self._files.follow(state.entries))
        return None

    def answerable_since(self, tree_at_start: str) -> str:
        """A call also answers for what an earlier attempt left uncommitted."""
        return self.tree_of(self._run.work.commit)

    def tree(self) -> str:
        return self._files.tree()

    def rewind(self, tree: str | None = None) -> None:
        commit = self._run.work.commit
        if (now := tree or self.tree()) != self.tree_of(commit):
            self._switch(now, commit)
        self._point_at(commit)

    def put_back(self, source: str, files: Sequence[str]) -> bool:
        now = self.tree()
        self._switch(now, self.commits.mixed_tree(now, source, files))
        return True

    def checks_run_here(self, commit: str) -> bool:
        return False

    def merge(self, last: str, branch: str, tip: str) -> tuple[str, list[str]]:
        """Merges a branch of the target into `last`. Returns the new commit, or `last` and the conflicts."""
        other = history.fetch_branch(self.repo, self._run.target, branch, tip)
        self._point_at(last)
        self.git("reset", "--quiet", "--hard")
        try:
            self.git("merge", "--quiet", "--ff", "--no-gpg-sign", "-m", f"Merge {branch}", other)
        except GitFailed:
            conflicts = self.git.names(
                "diff", "--name-only", "--diff-filter=U", "--ignore-submodules=dirty", "-z"
            )
            self.git("reset", "--quiet", "--hard", self._run.work.commit)
            self._point_at(self._run.work.commit)
            self._update_submodules(last, self._run.work.commit)
            if not conflicts:
                raise
            return last, conflicts
        self._point_at(merged := self.git("rev-parse", "HEAD"))
        self._update_submodules(last, merged)
        return merged, []

    def move_to(self, commit: str) -> None:
        """Makes a commit of the history the run's work, and checks it out."""
        work = self._run.work
        self._switch(self.tree(), commit)
        self._point_at(commit)
        work.commit, work.changed = commit, self.tree_of(commit) != self.tree_of(work.base)

    def edits_since(self, tree: str | None) -> list[str]:
        """Lists the files that a person has committed here, or has changed since `tree` was stored."""
        commit, head = self._run.work.commit, self._agents.head()
        files = self.commits.changed_files(tree, self.tree_aside()) if tree else []
        if head and head != commit:
            files += Commits(self._agents.with_own_history).changed_files(commit, head)
        return [*dict.fromkeys(files)]

    def unfinished(self) -> str | None:
        """Says which git operation was left half done here, if any."""
        with suppress(GitFailed):
            return self._agents.unfinished(self._run.work, self._agents.state())
        return None

    def is_elsewhere(self) -> bool:
        """Returns True if somebody has checked out another branch or commit, which lacks the run's work."""
        return self._agents.has_left(self._run.work.commit)

    def undeliverable(self) -> list[str]:
        worktrees = self._agents.worktrees()  # these are named as left out, if they hold work
        self.leaks.reset()
        pending = [
            name
            for name in self._files.unstorable()
            if self.git.folder / name not in worktrees and name not in self.leaks.withheld
        ]
        found = [*objections(self.git, self._run.work.base, pending), self.leaks.objection()]
        return [self.leaks.masked(objection) for objection in found if objection]

    def left_out(self) -> list[str]:
        written = self._files.written_by_agents(self._private.stat().st_mtime)
        names = [*self.leaks.withheld, *written, *self._agents.side_work()]
        return [*dict.fromkeys(map(self.leaks.shown, names))]

    def publish(self, evidence: Evidence | None) -> None:
        run, work = self._run, self._run.work
        commit = work.commit
        if evidence and not work.checked:
            commit = rewording.with_evidence(self.repo, run, evidence, self.leaks.secrets)
        if not run.parent:
            work.branch, commit = delivery.publish(self.repo, run, commit)
        elif commit != work.origin:
            work.ref = child_refs.push(self.repo, run, run.id, commit)
        if commit != work.commit:
            work.checked, work.commit = work.commit, commit
            checkout.point_at(self.history, branch_of(run), commit)
            if (gate := run.result.gate) and gate.commit == work.checked:
                run.result.gate = gate.model_copy(update={"commit": commit})

    def unpublished(self, journal: Journal) -> str | None:
        work = self._run.work
        if self._run.is_unpublished and (self.history.exists() or self.git.folder.exists()):
            return "its work was never published"
        if not self.exists:
            return None
        self.disarm()
        if self.undeliverable() or self._agents.side_work():
            return "it has work that no branch of the target holds"
        if self.tree_aside() != self.tree_of(work.commit) or self.unfinished():
            return "it has changes that are not on its branch"
        if any(step.in_flight and step.attempts[-1].writes for step in journal.values()):
            return "its last call was never committed"
        return None

    @cached_property
    def _agents(self) -> AgentGit:
        return AgentGit(self.git, self.agents_git_dir, branch_of(self._run))

    @property
    def _setup_file(self) -> Path:
        return self.folder / "setup.json"

    @property
    def _files(self) -> WorkTree:
        return WorkTree(self.git, self._run, self._setup_file, self._private_files(), self.leaks)

    def _copy_in(self) -> None:
        run = self._run
        names = [
            *copies.agent_files(self.git, run.target),
            *copies.of_settings(run.target, run.settings),
        ]
        if copied := copies.copy_in(self.git, run.target, names):
            self.keep_private(copied)

    def _switch(self, old: str, new: str) -> None:
        """Changes only the files that differ between two trees, so that what `--setup` did stays."""
        self.git("read-tree", "--reset", "-u", old, new)
        self._update_submodules(old, new)

    def _update_submodules(self, old: str, new: str) -> None:
        if (self.git.folder / ".gitmodules").exists():
            checkout.update_submodules(
                self.git, self._run.target.location, self.commits.changed_files(old, new)
            )

    def _parents_for(self, tree: str) -> list[str]:
        """Even where the agent's commits are dropped, what they merged of the base branch stays a parent."""
        run, head = self._run, self._agents.head()
        if head in (None, run.work.commit):
            return [run.work.commit]
        assert head
        self.took_agents_history = True
        tips = bases.tips(self.repo, run.target)
        parent = self._agents.commits_for(run.work.base, run.work.commit, head, tree, self.leaks)
        merged = bases.newest_in(self._agents.with_own_history, head, tips)
        return [parent, merged] if merged and not is_ancestor(self.repo, merged, parent) else [parent]

    def _point_at(self, commit: str) -> None:
        super()._point_at(commit)
        if self._agents.is_linked:
            self._agents.follow(commit)
        else:
            self._agents.make()
