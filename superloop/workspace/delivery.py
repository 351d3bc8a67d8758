"""Pushes a run's work to its target, and verifies that it arrived."""

from functools import partial

from superloop.model.branches import default_branch, names_for
from superloop.model.run import Run
from superloop.workspace import lfs
from superloop.workspace.git import Git, GitFailed
from superloop.workspace.leaks import Leaks

ALONE = ("--no-follow-tags", "--recurse-submodules=no", "--no-signed", "--progress")


def push(git: Git, location: str, refspec: str, *options: str) -> None:
    git.transfer("push", *ALONE, *options, "--", location, refspec)


def push_commit(git: Git, run: Run, commit: str, ref: str, *options: str) -> None:
    """The content of LFS files goes first, so that no ref ever points to a file that is not there."""
    backup = run.placement.backup
    there = [run.work.origin, run.work.round_start, backup.commit if backup else None]
    others = f"--exclude={default_branch(run)}", "--branches", "--tags", "--remotes"
    Leaks(git, run).refuse_push(commit, [*filter(None, there), *others])
    lfs.deliver(git, run.target, run.work.base, commit)
    push(git, run.target.location, f"{commit}:{ref}", *options)


def branches_of(git: Git, location: str) -> dict[str, str]:
    """Returns the commit of each of a repository's branches, by name."""
    rows = (line.split("\t") for line in git.transfer("ls-remote", "--heads", "--", location).splitlines())
    return {ref.removeprefix("refs/heads/"): commit for commit, ref in rows}


def publish(git: Git, run: Run, commit: str) -> tuple[str, str]:
    """Makes a new branch, and returns its name and commit once the target says that it has them."""
    found = git.retrying(partial(_try_to_publish, git, run, commit))
    if found is None:
        raise GitFailed(f"The target has another {names_for(run)[-1]}: rename it.")
    return found


def _try_to_publish(git: Git, run: Run, commit: str) -> tuple[str, str] | None:
    location, names = run.target.location, names_for(run)
    there = branches_of(git, location)
    for taken in filter(there.__contains__, names):
        if _is_this_work(git, run, taken, there[taken], commit):
            return taken, there[taken]
    if (name := next((name for name in names if _is_free(name, there)), None)) is None:
        return None
    ref, refusal = f"refs/heads/{name}", None
    try:
        push_commit(git, run, commit, ref, f"--force-with-lease={ref}:")  # it never moves a branch
    except GitFailed as error:
        if git.is_last_call:
            raise
        refusal = error
    if branches_of(git, location).get(name) != commit:
        raise refusal or GitFailed(f"The target took {name}, but does not have it.")
    return name, commit


def _is_this_work(git: Git, run: Run, name: str, tip: str, commit: str) -> bool:
    """Returns True for a branch that an earlier job of this run has made, perhaps under another message."""
    shown = git.maybe("log", "-1", "--no-show-signature", "--format=%T %B", tip, "--") or ""
    is_ours = run.id in name or run.id in shown or (tip == commit and name != run.target.branch)
    return is_ours and shown.startswith(git("rev-parse", f"{commit}^{{tree}}"))


def _is_free(name: str, taken: dict[str, str]) -> bool:
    """git allows no branch `a/b` beside a branch `a`."""
    return not any(f"{name}/".startswith(f"{other}/") or other.startswith(f"{name}/") for other in taken)


def require_writable(git: Git, run: Run) -> None:
    """Finds out that a remote will refuse the branch before an agent is paid, as far as a dry run can."""
    refspec = f"{run.work.base}:refs/heads/{default_branch(run)}"
    try:
        git.retrying(lambda: push(git, run.target.location, refspec, "--dry-run", "--force"))
    except GitFailed as error:
        raise GitFailed(f"The run's branch could not be pushed to the target. {error}") from None
