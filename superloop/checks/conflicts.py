"""Finds what an agent has left unresolved in the merge of an update or of a child's work."""

import re

from superloop.model.run import Run
from superloop.model.text import listing, printable
from superloop.workspace import merging
from superloop.workspace.git import Git
from superloop.workspace.workspace import file_changes

SET_ASIDE = re.compile(r".*~(HEAD|[0-9a-f]{40,})")
"""git gives a file such a name when the other side has a folder in its place."""


def left_over(run: Run, git: Git, commit: str) -> str | None:
    """Says what git's merge left in the files that nobody would want delivered."""
    if run.work.conflict:
        sides, conflicting = run.work.conflict.parents, run.work.conflict.files
    elif run.update and run.update.conflicts:
        sides, conflicting = [run.update.old_tip, run.work.base], run.update.conflicts
    else:
        return None
    if files := merging.with_markers(git, commit, sides):
        return f"Conflict markers are still in {listing([*map(printable, files)])}."
    added = (name for name, how in file_changes(git, run.work.base, commit).items() if how == "added")
    if files := [name for name in added if name in conflicting and SET_ASIDE.fullmatch(name)]:
        return f"git set {listing(files)} aside in a conflict. Give it a proper name, or delete it."
    return None


def undone(run: Run, git: Git) -> list[str]:
    """Lists the files that the base changed, and that are again just as the run's old branch had them."""
    if not (run.update and run.work.round_start):
        return []
    old_tip, commit = run.update.old_tip, run.work.commit
    of_base = {*run.update.conflicts, *file_changes(git, run.update.old_base, run.work.base)}
    differing = file_changes(git, old_tip, run.work.base).keys() - file_changes(git, old_tip, commit).keys()
    return sorted(of_base & differing)
