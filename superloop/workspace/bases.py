"""Finds how much of the base branch a run's work has merged, so that nobody's commits pass for its own."""

from contextlib import suppress

from superloop.model.target import Target
from superloop.workspace import history
from superloop.workspace.git import Git, GitFailed

SEEN = "refs/remotes/superloop-base"
"""This ref keeps the base branch as it was last fetched."""


def tips(git: Git, target: Target, *, fetch: bool = True) -> list[str]:
    """Returns the commits of the base branch and of its upstream. They never come from the agent's refs."""
    if not target.branch:
        return []
    with suppress(GitFailed):
        if fetch:
            git("update-ref", SEEN, history.fetch_branch(git, target, target.branch))
    names = SEEN, f"refs/heads/{target.branch}", f"{target.branch}@{{upstream}}"
    found = (git.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", name) for name in names)
    return [*dict.fromkeys(filter(None, found))]


def newest_in(git: Git, commit: str, of_base: list[str]) -> str | None:
    return git.maybe("merge-base", commit, *of_base) if of_base else None
