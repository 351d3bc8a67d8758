"""Reads, merges and deletes the branch that a run has published to its target."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from superloop.model.errors import BadInput, MergeRefused, Problem
from superloop.model.run import Run
from superloop.model.target import Target
from superloop.model.text import listing, one_line
from superloop.workspace.git import IDENTITY, TIME_LIMIT, Git, GitFailed
from superloop.workspace.workspace import DIFF, Workspace


@contextmanager
def mirror(target: Target, seconds: float = TIME_LIMIT) -> Iterator[Git]:
    """Yields a temporary bare clone of the target."""
    with tempfile.TemporaryDirectory(prefix="superloop-") as folder:
        Git(Path(folder)).raw("clone", "--quiet", "--bare", "--", target.location, "mirror", seconds=seconds)
        yield Git(Path(folder, "mirror"))


def tip(git: Git, branch: str | None) -> str | None:
    return git.maybe("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}^{{commit}}")


def diff_so_far(run: Run, workspace: Workspace, *options: str) -> bytes:
    """Returns the run's diff, with what a working agent has not committed, but without touching its index."""
    if workspace.exists and run.status.final:
        return workspace.diff(*options)
    if workspace.exists:
        return workspace.git.raw(*DIFF, *options, run.work.base, workspace.tree_aside(), "--")
    backup = None if run.work.branch else run.placement.backup
    if run.work.branch or (backup and backup.ref):
        with mirror(run.target) as git:
            if backup:
                git("fetch", "--quiet", "--no-tags", "--", run.target.location, f"{backup.ref}")
            return git.raw(*DIFF, *options, run.work.base, backup.commit if backup else run.work.commit, "--")
    if run.work.changed:
        raise Problem(f"The workspace of run {run.id} is not on this node, or has been cleaned.")
    return b""


def merged(git: Git, run: Run, into: str) -> tuple[str, str]:
    """Merges the run's branch into `into` in a mirror, and returns `into`'s old commit and the merged one."""
    old, work = tip(git, into), tip(git, run.work.branch)
    if old is None or work is None:
        raise BadInput(f"The target has no branch {into if old is None else run.work.branch}.")
    scratch = replace(git, folder=git.folder.with_name("merge"))
    git("worktree", "add", "--quiet", "--detach", scratch.folder, old)
    message = f"Merge {run.work.branch}: {one_line(run.goal, 60)}"
    try:
        scratch(*_identity(run.target), "merge", "--quiet", "--ff", "--no-edit", "-m", message, work)
    except GitFailed as error:
        conflicts = scratch.names("diff", "--name-only", "--diff-filter=U", "-z")
        cause = f"{run.work.branch} conflicts with {into} in {listing(conflicts)}." if conflicts else error
        raise MergeRefused(f"{cause} Nothing was changed.") from None
    return old, scratch("rev-parse", "HEAD")


def refuse_if_dirty(target: Target, branch: str) -> None:
    tree = _checked_out(target, branch)
    if tree and tree("status", "--porcelain", "--untracked-files=no"):
        raise MergeRefused(
            f"{tree.folder} has uncommitted changes. Commit or stash them. Nothing was changed."
        )


def fast_forward(git: Git, target: Target, branch: str, commit: str) -> None:
    """Fast-forwards the target's branch to a commit of the mirror, and its files if it is checked out."""
    git("update-ref", "refs/heads/superloop-merged", commit)
    if tree := _checked_out(target, branch):
        tree("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", git.folder, "superloop-merged")
        tree("merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", commit)
    else:
        git("push", "--quiet", "--no-follow-tags", "--", target.location, f"{commit}:refs/heads/{branch}")


def delete_branch(run: Run) -> None:
    """Deletes the run's branch from the target, unless someone has added to it."""
    ref = f"refs/heads/{run.work.branch}"
    with mirror(run.target) as git:
        git(
            "push",
            "--quiet",
            f"--force-with-lease={ref}:{run.work.commit}",
            "--",
            run.target.location,
            f":{ref}",
        )


def _checked_out(target: Target, branch: str) -> Git | None:
    if target.is_url:
        return None
    for entry in Git(Path(target.location))("worktree", "list", "--porcelain").split("\n\n"):
        if f"branch refs/heads/{branch}" in entry.splitlines():
            return Git(Path(entry.splitlines()[0].removeprefix("worktree ")))
    return None


def _identity(target: Target) -> list[str]:
    """Returns the git options that set the committer, who is the user if git knows their name."""
    git = Git(Path(os.sep if target.is_url else target.location))
    known = [f"{key}={value}" for key in ("user.name", "user.email") if (value := git.maybe("config", key))]
    return [*IDENTITY, *(word for setting in known for word in ("-c", setting))]
