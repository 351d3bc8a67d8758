"""Pushes a run's work to its target, and verifies that it arrived."""

from superloop.model.run import Run
from superloop.workspace import lfs
from superloop.workspace.git import Git, GitFailed
from superloop.workspace.workspace import branch_of

ALONE = ("--no-follow-tags", "--recurse-submodules=no", "--no-signed", "--progress")


def push(git: Git, location: str, refspec: str, *options: str) -> None:
    git.transfer("push", *ALONE, *options, "--", location, refspec)


def push_commit(git: Git, run: Run, commit: str, ref: str) -> None:
    """The content of LFS files goes first, so that no ref ever points to a file that is not there."""
    lfs.deliver(git, run.target, run.work.base, commit)
    push(git, run.target.location, f"{commit}:{ref}")


def publish(git: Git, run: Run) -> str:
    """Returns the branch, once the target says that it is at the run's commit."""
    branch, commit = branch_of(run), run.work.commit
    ref = f"refs/heads/{branch}"

    def attempt() -> GitFailed | None:
        """Returns the fault that trying again cannot mend, and raises any other."""
        refusal = None
        try:
            push_commit(git, run, commit, ref)
        except GitFailed as error:
            refusal = error
        if refusal and git.is_last_call:
            return refusal
        found = git.transfer("ls-remote", "--", run.target.location, ref).split()
        if not found:
            raise refusal or GitFailed(f"The target took {branch}, but does not have it.")
        return (
            None
            if found[0] == commit
            else GitFailed(f"The target has another {branch}: rename it. {refusal or ''}")
        )

    if fault := git.retrying(attempt):
        raise fault
    return branch


def require_writable(git: Git, run: Run) -> None:
    """Finds out that a remote will refuse the branch before an agent is paid, as far as a dry run can."""
    refspec = f"{run.work.base}:refs/heads/{branch_of(run)}"
    try:
        git.retrying(lambda: push(git, run.target.location, refspec, "--dry-run", "--force"))
    except GitFailed as error:
        raise GitFailed(f"The run's branch could not be pushed to the target. {error}") from None
