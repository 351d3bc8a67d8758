"""Reads the branch that a run has published to its target."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from superloop.model.errors import BadInput, Problem, WrongState
from superloop.model.run import Run
from superloop.model.run_parts import Backup
from superloop.model.target import Target
from superloop.workspace import delivery, history, lfs, repository
from superloop.workspace.commits import DIFF
from superloop.workspace.git import Git, GitFailed
from superloop.workspace.workspace import Workspace, file_changes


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


def diff_so_far(run: Run, workspace: Workspace, *options: str, since: str | None = None) -> bytes:
    """Returns the run's diff, with what a working agent has not committed, but without touching its index."""
    patch = _diff_so_far(run, workspace, options, since or run.work.base)
    if run.settings.in_place:  # the user's own folder has no file withheld
        return os.fsencode(workspace.leaks.masked(os.fsdecode(patch)))
    return patch


def _diff_so_far(run: Run, workspace: Workspace, options: tuple[str, ...], since: str) -> bytes:
    if workspace.exists and run.status.final:
        return workspace.diff(*options, since=since)
    if workspace.exists:
        return workspace.repo.raw(*DIFF, *options, since, workspace.tree_aside(), "--")
    backup = None if run.work.branch else run.placement.backup
    if run.work.ref:
        backup = Backup(after=run.work.commit, commit=run.work.commit, ref=run.work.ref)
    if run.work.branch or (backup and backup.ref):
        with mirror(run.target) as git:
            if backup:
                repository.fetch_commit(git, run.target.location, backup.commit, backup.ref)
            return git.raw(*DIFF, *options, since, backup.commit if backup else run.work.commit, "--")
    if run.work.changed:
        raise Problem(f"The workspace of run {run.id} is not on this node, or has been cleaned.")
    return b""


def fetch_work(git: Git, run: Run, workspace: Workspace) -> bool:
    """Brings the run's commit into a mirror from wherever it is kept. Returns False if it is nowhere."""
    commit = run.work.commit
    if run.work.ref:
        with suppress(GitFailed):
            history.fetch_commit(git, run.target, commit, run.work.ref)
    if not repository.has_commit(git, commit) and workspace.history.is_dir():
        with suppress(GitFailed):
            git.transfer(
                "fetch", "--progress", "--no-tags", "--no-recurse-submodules", "--", workspace.history, commit
            )
            lfs.bring(git, workspace.repo, commit)
    return repository.has_commit(git, commit)


def has_ref(run: Run, ref: str) -> bool:
    return bool(Git(Path(os.sep), stall=60).transfer("ls-remote", "--", run.target.location, ref))


def base_tip(run: Run) -> str:
    if (commit := branches(run).get(run.into or "")) is None:
        raise WrongState(f"The target of run {run.id} has no branch {run.into} any more.")
    return commit


def branches(run: Run) -> dict[str, str]:
    try:
        return delivery.branches_of(Git(Path(os.sep), stall=60), run.target.location)
    except GitFailed as error:
        raise BadInput(f"The target {run.target.location} cannot be read: {error}") from None


def changed_files(run: Run, workspace: Workspace) -> dict[str, str] | None:
    """Says how each file of the committed work has changed, or None if that is not known here."""
    if not run.work.changed:
        return {}
    with suppress(Problem):
        files = file_changes(workspace.repo, run.work.base, run.work.commit)
        if run.settings.in_place:
            return {workspace.leaks.masked(name): how for name, how in files.items()}
        return files
    with suppress(Problem):
        if not run.target.is_url:
            return file_changes(Git.of_user(Path(run.target.location)), run.work.base, run.work.commit)
    return None
