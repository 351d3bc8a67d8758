"""Moves and deletes branches in the user's repository, each only if it is still where it was seen."""

import fcntl
import hashlib
import os
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from superloop.model.errors import MergeRefused
from superloop.model.target import Target
from superloop.workspace import delivery
from superloop.workspace.git import Git, GitFailed

PLAINLY = ("--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures")
STOPS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


@contextmanager
def one_at_a_time(target: Target, locks: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Locks a local repository's git folder or, for a URL, a folder in `locks`."""
    if target.is_url:
        folder = locks / hashlib.sha256(target.location.encode()).hexdigest()[:16]
        folder.mkdir(exist_ok=True)
    else:
        folder = Path(
            Git.of_user(Path(target.location))("rev-parse", "--path-format=absolute", "--git-common-dir")
        )
    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


def refuse_if_dirty(target: Target, branch: str) -> None:
    tree = checked_out(target, branch)
    if tree and tree("status", "--porcelain", "--untracked-files=no"):
        raise MergeRefused(f"{tree.folder} has uncommitted changes. Commit or stash them.")


def fast_forward(git: Git, target: Target, branch: str, old: str, new: str) -> None:
    """Moves the target's branch from `old` to a commit of the mirror, with its files if it is checked out."""
    assert git.git_dir
    ref = f"refs/heads/{branch}"
    moved = MergeRefused(f"{branch} has moved while the merge was being checked.")
    git("update-ref", "refs/heads/superloop-merged", new)
    if not (tree := checked_out(target, branch)):
        try:
            git.retrying(
                lambda: delivery.push(git, target.location, f"{new}:{ref}", f"--force-with-lease={ref}:{old}")
            )
        except GitFailed:
            if delivery.branches_of(git, target.location).get(branch) != old:
                raise moved from None
            raise
        return
    options = "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"
    tree("fetch", *options, git.git_dir, "superloop-merged")
    refuse_if_dirty(target, branch)
    with _uninterrupted():
        if tree("rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split() != [old, ref]:
            raise moved
        try:
            tree("merge", "--quiet", "--ff-only", *PLAINLY, new)
        except GitFailed:
            # git writes the files before it moves the branch, which somebody may have locked.
            if tree.maybe("diff-index", "--cached", "--quiet", new, "--") is not None:
                tree("read-tree", "-m", "-u", new, "HEAD")
            raise


def delete_branch(target: Target, branch: str, tip: str) -> None:
    ref = f"refs/heads/{branch}"
    if tree := checked_out(target, branch):
        raise GitFailed(f"{branch} is checked out in {tree.folder}.")
    if not target.is_url:
        Git.of_user(Path(target.location))("update-ref", "-d", ref, tip)
        return
    with tempfile.TemporaryDirectory(prefix="superloop-") as folder:
        git = Git(Path(folder), git_dir=Path(folder))
        git("init", "--quiet", "--bare", f"--object-format={'sha1' if len(tip) == 40 else 'sha256'}")
        delivery.push(git, target.location, f":{ref}", f"--force-with-lease={ref}:{tip}")


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Puts Ctrl-C and the like off, since half of a fast-forward leaves files staged."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOPS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def checked_out(target: Target, branch: str) -> Git | None:
    """Returns git for the user's folder that is on the branch, if there is one."""
    if target.is_url:
        return None
    git, ref = Git.of_user(Path(target.location)), f"refs/heads/{branch}"
    if (
        not git.git_dir and git.maybe("symbolic-ref", "HEAD") == ref
    ):  # of a submodule, the list names no folder
        return git
    for entry in git("worktree", "list", "--porcelain").split("\n\n"):
        if f"branch {ref}" in entry.splitlines():
            return Git(Path(entry.splitlines()[0].removeprefix("worktree ")))
    return None
