"""Moves commits between a run's target and the repository of its pull request. It never forces a push."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from superloop.model.errors import BadInput
from superloop.model.run import Run
from superloop.model.target import Target
from superloop.workspace import delivery, lfs, published, repository
from superloop.workspace.git import Git, GitFailed
from superloop.workspace.leaks import Leaks
from superloop.workspace.workspace import git_for


def origin_of(target: Target) -> list[str]:
    """Returns the target's URL or, for a folder, its origin's: as written, and as git rewrites it."""
    if target.is_url:
        return [target.location]
    git = Git.of_user(Path(target.location))
    if not (written := git.maybe("config", "remote.origin.url")):
        raise BadInput(
            f"{target.location} has no remote named origin, so there is nowhere to open a pull request."
        )
    return [written, git("remote", "get-url", "origin")]


def tips_of(url: str) -> dict[str, str]:
    return delivery.branches_of(Git(Path(os.sep), stall=60), url)


class Remote:
    """A mirror of the run's target, with the forge's branches as they were when it was made."""

    def __init__(self, git: Git, run: Run, url: str) -> None:
        self.git, self._run, self._url, self.tips = git, run, url, tips_of(url)

    def fetch(self, branch: str) -> str | None:
        if tip := self.tips.get(branch):
            repository.fetch_commit(self.git, self._url, tip, f"refs/heads/{branch}")
        return tip

    def push(self, commit: str, branch: str) -> None:
        Leaks(self.git, self._run).refuse_push(commit, [*self.tips.values()])
        lfs.deliver(self.git, Target(location=self._url, is_url=True), self._run.work.base, commit)
        delivery.push(self.git, self._url, f"{commit}:refs/heads/{branch}")

    def delete(self, branch: str, tip: str) -> None:
        """Deletes a branch, but only while it is at `tip`."""
        ref = f"refs/heads/{branch}"
        if self.tips.get(branch) == tip:
            delivery.push(self.git, self._url, f":{ref}", f"--force-with-lease={ref}:{tip}")

    def hand_over(self, commit: str, name: str) -> None:
        """Gives a local target a commit that a run is to start from, under a ref that is no branch."""
        if not self._run.target.is_url:
            delivery.push(self.git, self._run.target.location, f"+{commit}:refs/superloop/pull/{name}")

    def require(self, branch: str) -> str:
        if tip := self.fetch(branch):
            return tip
        raise GitFailed(f"{self._url} has no branch {branch}.")


@contextmanager
def opened(run: Run, url: str) -> Iterator[Remote]:
    with published.mirror(run.target, git_for(run)) as git:
        yield Remote(git, run, url)
