"""Reads, merges and deletes the branch that a run has published to its target."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from superloop.model.errors import BadInput, MergeRefused, Problem
from superloop.model.run import Run
from superloop.model.target import Target
from superloop.model.text import listing, one_line
from superloop.workspace import checkout, delivery, history, repository
from superloop.workspace.git import Git, GitFailed
from superloop.workspace.workspace import DIFF, Workspace


@contextmanager
def mirror(target: Target, git: Git | None = None) -> Iterator[Git]:
    """Yields a temporary copy of the target, with an empty work tree. `git` gives its environment."""
    with tempfile.TemporaryDirectory(prefix="superloop-") as folder:
        git = (git or Git(Path(folder))).at(Path(folder, "files"), Path(folder, "git"))
        git.folder.mkdir()
        history.copy_target(git, target, borrow=True)
        yield git


def tip(git: Git, branch: str | None) -> str | None:
    return git.maybe("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}^{{commit}}")


def diff_so_far(run: Run, workspace: Workspace, *options: str) -> bytes:
    """Returns the run's diff, with what a working agent has not committed, but without touching its index."""
    if workspace.exists and run.status.final:
        return workspace.diff(*options)
    if workspace.exists:
        return workspace.repo.raw(*DIFF, *options, run.work.base, workspace.tree_aside(), "--")
    backup = None if run.work.branch else run.placement.backup
    if run.work.branch or (backup and backup.ref):
        with mirror(run.target) as git:
            if backup:
                repository.fetch_commit(git, run.target.location, backup.commit, backup.ref)
            return git.raw(*DIFF, *options, run.work.base, backup.commit if backup else run.work.commit, "--")
    if run.work.changed:
        raise Problem(f"The workspace of run {run.id} is not on this node, or has been cleaned.")
    return b""


def merged(git: Git, run: Run, into: str) -> tuple[str, str]:
    """Merges the run's branch into `into` in a mirror, and returns `into`'s old commit and the merged one."""
    old, work = tip(git, into), tip(git, run.work.branch)
    if old is None or work is None:
        raise BadInput(f"The target has no branch {into if old is None else run.work.branch}.")
    for older, newer in ((work, old), (old, work)):
        if git.maybe("merge-base", "--is-ancestor", older, newer) is not None:
            return old, newer
    git("update-ref", "--no-deref", "HEAD", old)
    checkout.check_out(git, old)
    try:
        git(
            "merge",
            "--quiet",
            "--no-edit",
            "--ff",
            *_signing(run.target),
            "-m",
            f"Merge {run.work.branch}: {one_line(run.goal, 60)}",
            work,
        )
    except GitFailed as error:
        conflicts = git.names("diff", "--name-only", "--diff-filter=U", "-z")
        cause = f"{run.work.branch} conflicts with {into} in {listing(conflicts)}." if conflicts else error
        raise MergeRefused(f"{cause} Nothing was changed.") from None
    return old, git("rev-parse", "HEAD")


def refuse_if_dirty(target: Target, branch: str) -> None:
    tree = _checked_out(target, branch)
    if tree and tree("status", "--porcelain", "--untracked-files=no"):
        raise MergeRefused(
            f"{tree.folder} has uncommitted changes. Commit or stash them. Nothing was changed."
        )


def fast_forward(git: Git, target: Target, branch: str, commit: str) -> None:
    """Fast-forwards the target's branch to a commit of the mirror, and its files if it is checked out."""
    assert git.git_dir
    git("update-ref", "refs/heads/superloop-merged", commit)
    if tree := _checked_out(target, branch):
        options = "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"
        tree("fetch", *options, git.git_dir, "superloop-merged")
        tree("merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", commit)
    else:
        git.retrying(lambda: delivery.push(git, target.location, f"{commit}:refs/heads/{branch}"))


def delete_branch(run: Run) -> None:
    """Deletes the run's branch from the target, unless someone has added to it."""
    ref = f"refs/heads/{run.work.branch}"
    with mirror(run.target) as git:
        delivery.push(git, run.target.location, f":{ref}", f"--force-with-lease={ref}:{run.work.commit}")


def _checked_out(target: Target, branch: str) -> Git | None:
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


def _signing(target: Target) -> list[str]:
    """A person is there at a merge, so it is signed if their settings say so."""
    git = Git(Path(os.sep)) if target.is_url else Git.of_user(Path(target.location))
    return ["--gpg-sign"] if git.maybe("config", "--type=bool", "commit.gpgsign") == "true" else []
