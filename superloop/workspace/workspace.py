"""A run's workspace: a private clone, or the user's folder with a private history."""

import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from functools import lru_cache
from pathlib import Path

from superloop.model.run import Run
from superloop.process.disk import write_whole
from superloop.workspace import checkout
from superloop.workspace.git import IDENTITY, TIME_LIMIT, Git, GitFailed, nul_joined

MAX_IN_PLACE_BYTES = 50_000_000
DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--src-prefix=a/", "--dst-prefix=b/")


def branch_of(run: Run) -> str:
    return f"superloop/{run.id}"


@lru_cache(maxsize=256)
def _tree_of(history: Path, commit: str) -> str:
    return Git(history, git_dir=history)("rev-parse", f"{commit}^{{tree}}")


class Workspace:
    def __init__(self, run: Run, folder: Path, env: Mapping[str, str] | None = None) -> None:
        """`folder` is the run's own, in its node's home."""
        self._run, self.folder = run, folder
        self.in_place = run.settings.in_place
        self.history = folder / "git"
        self.git = Git(run.workspace, env or {}, self.history)
        # Lists the files that are never to be committed. It is written last, so it also means "made".
        self._private = folder / "private.json"

    @property
    def exists(self) -> bool:
        return self._private.exists()

    def disown(self) -> None:
        """It will be made anew."""
        self._private.unlink(missing_ok=True)

    def create(self, own_folders: list[Path]) -> str:
        """Returns the first commit. `own_folders` are superloop's, and may lie inside an in-place folder."""
        checkout.remove(self.history)
        if self.in_place:
            if self._run.first_base:
                shutil.copytree(self.folder.with_name(f"{self._run.retry_of}") / "git", self.history)
            self.git("init", "--quiet")
            root = self.git.folder
            inner = [str(own.relative_to(root)) for own in own_folders if own.is_relative_to(root)]
            checkout.exclude(self.git, [*checkout.LITTER, *map(checkout.literal, inner)])
            commit = self.commit_tree(self.tree(), [], "The folder as superloop found it")
        else:
            assert self._run.commit
            checkout.remove(self.git.folder)
            ref = self._run.backup.ref if self._run.backup else None
            checkout.clone(self.git, self._run.target.location, self._run.commit, self._run.target, ref)
            commit = self._run.commit
        self._point_at(commit)
        self.keep_private([])
        return commit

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

    def keep_private(self, files: list[str]) -> None:
        write_whole(self._private, json.dumps(sorted({*self._private_files(), *files})).encode())

    def clear_locks(self) -> None:
        """Only after every process of the last attempt is gone."""
        for pattern in ("*.lock", "refs/**/*.lock", "logs/**/*.lock", "modules/**/*.lock"):
            for lock in self.history.glob(pattern):
                lock.unlink()

    def is_at(self, commit: str | None) -> bool:
        """Whether that commit is checked out, with nothing changed. It is the quick way to tell."""
        everything = ("--untracked-files=normal", "--ignore-submodules=none", "--no-ahead-behind")
        lines = self.git.names("status", "--porcelain=v2", "--branch", "-z", *everything)
        return lines == [f"# branch.oid {commit}", f"# branch.head {branch_of(self._run)}"]

    def left_out(self) -> list[str]:
        """What a snapshot skips: nested repositories and, in place, very large files."""
        found = self.git.names("ls-files", "-z", "--others", "--modified", "--exclude-standard")
        return [name for name in found if name.endswith("/") or (self.in_place and self._is_huge(name))]

    def tree(self) -> str:
        """Stores the files as they are now, and returns their id."""
        paths = [".", *(f":(exclude,literal){name}" for name in self.left_out())]
        self.git("add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=nul_joined(paths))
        if private := self._private_files():
            self.git("update-index", "--force-remove", "-z", "--stdin", stdin=nul_joined(private))
        return self.git("write-tree")

    def tree_aside(self) -> str:
        """The same, while an agent is at work, so without touching its index."""
        with tempfile.TemporaryDirectory(prefix="superloop-") as folder:
            index = shutil.copy2(self.history / "index", folder)
            return Workspace(self._run, self.folder, {**self.git.env, "GIT_INDEX_FILE": str(index)}).tree()

    def tree_of(self, commit: str | None) -> str:
        return _tree_of(self.history, f"{commit}")

    def snapshot(self, last: str, tree: str, message: str, *, squash: bool = False) -> str:
        """Commits `tree` after `last`. An agent's own commits are kept if they are fit to deliver."""
        head = last if squash else self.git.maybe("rev-parse", "--verify", "--quiet", "HEAD") or last
        parent = head if head == last or self._may_deliver(last, head) else last
        commit = parent if self.tree_of(parent) == tree else self.commit_tree(tree, [parent], message)
        self._point_at(commit)
        return commit

    def restore(self, commit: str) -> None:
        """Undoes every change since `commit`. Ignored files, submodules and nested repositories stay."""
        self._point_at(commit)
        self.git("reset", "--quiet", "--hard", "--no-recurse-submodules")
        self.git("clean", "--quiet", "--force", "-d")

    def blend(self, onto: str, source: str, files: Sequence[str]) -> str:
        """A commit off the branch: `onto`, with `files` as they are in `source`. Either may be a tree."""
        wanted = set(files)
        entries = [e for e in self.git.names("ls-tree", "-r", "-z", source) if e.partition("\t")[2] in wanted]
        aside = replace(self.git, env={**self.git.env, "GIT_INDEX_FILE": str(self.history / "blend.index")})
        aside("read-tree", onto)
        aside("update-index", "--force-remove", "-z", "--stdin", stdin=nul_joined(files))
        aside("update-index", "-z", "--index-info", stdin=nul_joined(entries))
        commit = self.commit_tree(aside("write-tree"), [], "A blend, for checking")
        self.git("update-ref", "refs/tags/superloop-blend", commit)  # so that a clone has it
        return commit

    def put_back(self, source: str, files: Sequence[str]) -> None:
        self.git("read-tree", "--reset", "-u", self.blend(self.tree(), source, files))

    def patch(self, old: str, new: str, files: Sequence[str], *options: str) -> bytes:
        return self.git.raw(*DIFF, *options, old, self.blend(old, new, files), "--")

    def files(self, commit: str) -> list[str]:
        return self.git.names("ls-tree", "-r", "-z", "--name-only", commit)

    def text(self, commit: str, file: str) -> str:
        """Empty if the commit has no such file."""
        return self.git.maybe("cat-file", "blob", f"{commit}:{file}") or ""

    def changed_files(self, old: str | None, new: str | None) -> list[str]:
        return self.git.names("diff", "--name-only", "--no-renames", "-z", f"{old}", f"{new}", "--")

    def diff(self, *options: str, since: str | None = None) -> bytes:
        """From the run's base, or `since`, to its latest commit."""
        return self.git.raw(*DIFF, *options, f"{since or self._run.base}", f"{self._run.commit}", "--")

    def ignored(self) -> list[str]:
        """What is here but would not be in a clean checkout, `--copy` files and litter aside."""
        found = set(self.git.names("ls-files", "-z", "--others", "--directory")) - set(self._private_files())
        return sorted(name for name in found if not any(fnmatch(Path(name).name, p) for p in checkout.LITTER))

    def stranded(self) -> list[str]:
        """Submodules and nested repositories that hold work which the branch cannot carry."""
        if self.in_place:
            return []
        nested = [name.rstrip("/") for name in self.left_out()]
        if not (gitlinks := checkout.gitlinks(self.git)):
            return nested
        declared = checkout.declared_submodules(self.git)
        at_base = {
            entry.partition("\t")[2]: entry.split()[2]
            for entry in self.git.names("ls-tree", "-r", "-d", "-z", f"{self._run.base}")
        }
        links = [
            path
            for path in gitlinks
            if (self._holds_work(path, at_base.get(path)) if path in declared else path not in at_base)
        ]
        return [*nested, *links]

    def publish(self) -> str:
        branch = branch_of(self._run)
        self.push(f"{self._run.commit}:refs/heads/{branch}")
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

    def _is_huge(self, name: str) -> bool:
        file = self.git.folder / name
        return file.is_file() and file.lstat().st_size > MAX_IN_PLACE_BYTES
