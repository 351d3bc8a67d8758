"""Moves commits between a run and its children, through refs of the target that are no branches.

No such ref is ever moved, so a node that wakes up late overwrites nothing.
"""

import tempfile
from pathlib import Path

from superloop.model.run import Run
from superloop.workspace import delivery, history
from superloop.workspace.git import Git


def push(git: Git, run: Run, child_id: str, commit: str) -> str:
    """Pushes a commit that a child starts from or ends with, and returns its ref."""
    ref = f"{_folder(child_id)}/{commit[:12]}"
    git.retrying(lambda: delivery.push_commit(git, run, commit, ref))
    return ref


def fetch(git: Git, child: Run) -> str:
    """Brings an ended child's work into its parent's history, and returns the commit."""
    history.fetch_commit(git, child.target, child.work.commit, child.work.ref)
    return child.work.commit


def delete(git: Git, child: Run) -> None:
    """`git` gives the environment."""
    refs, kind = f"{_folder(child.id)}/*", "sha1" if len(child.work.commit) == 40 else "sha256"
    with tempfile.TemporaryDirectory(prefix="superloop-") as folder:
        empty = git.at(Path(folder), Path(folder))
        empty("init", "--quiet", "--bare", f"--object-format={kind}")
        delivery.push(empty, child.target.location, f"{refs}:{refs}", "--prune")


def _folder(child_id: str) -> str:
    return f"refs/superloop/children/{child_id}"
