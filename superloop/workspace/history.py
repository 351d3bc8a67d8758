"""Fills the git directory that holds a run's history from the run's target."""

from contextlib import suppress
from pathlib import Path

from superloop.model.run import Run
from superloop.model.target import Target
from superloop.process.disk import remove
from superloop.workspace import git_config, lfs, repository
from superloop.workspace.git import Git, GitFailed
from superloop.workspace.workspace import branch_of


def copy_target(git: Git, target: Target, *, borrow: bool) -> None:
    assert git.git_dir
    if target.is_url:
        repository.clone_url(git, target.location)
    else:
        remove(git.git_dir)
        repository.copy_local(git, git.on_users(Path(target.location)), borrow=borrow)


def make(git: Git, run: Run) -> None:
    """Builds the history under another name, so that a crash leaves none that is half made."""
    assert git.git_dir
    target, work, backup = run.target, run.work, run.placement.backup
    new = git.git_dir.with_suffix(".new")
    draft = git.at(new, new)
    draft.retrying(lambda: copy_target(draft, target, borrow=False))
    for commit, ref in {work.base: target.ref, work.commit: (backup and backup.ref) or target.ref}.items():
        fetch_commit(draft, target, commit, ref)
    if target.branch and not run.retry_of and repository.has_commit(draft, work.origin):
        # A check that compares with the base branch is to see only this run's work, however that has moved.
        # A retry sees the branch as it is now, since it may be asked to merge it.
        draft.maybe("update-ref", f"refs/heads/{target.branch}", work.origin)
    git_config.inherit_upstream(draft, branch_of(run), target.branch)
    if git.git_dir.exists():  # it may still hold something that a person wants
        remove(old := git.git_dir.with_suffix(".old"))
        git.git_dir.rename(old)
    new.rename(git.git_dir)


def is_readable(git: Git, commit: str) -> bool:
    """Reads every file of the commit, by counting its lines."""
    with suppress(GitFailed):
        nothing = git("hash-object", "-t", "tree", "--stdin")
        git("diff-tree", "-r", "--text", "--shortstat", nothing, commit)
        return True
    return False


def fetch_branch(git: Git, target: Target, branch: str, tip: str = "") -> str:
    """Returns the commit that the target's branch is at now, or `tip` if it has been merged and deleted."""
    ref = f"refs/heads/{branch}"
    if listed := git.retrying(lambda: git.transfer("ls-remote", "--", target.location, ref)):
        tip = listed.split()[0]
    elif not tip:
        raise GitFailed(f"The target has no branch {branch}.")
    fetch_commit(git, target, tip, ref)
    return tip


def fetch_commit(git: Git, target: Target, commit: str, ref: str | None = None) -> None:
    """Brings a commit of the target here, with the content of its LFS files."""
    repository.fetch_commit(git, target.location, commit, ref)
    if not target.is_url:
        lfs.bring(git, git.on_users(Path(target.location)), commit)
