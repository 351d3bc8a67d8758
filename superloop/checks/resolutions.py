"""Finds the changes that an agent has lost while it resolved a merge.

Every change of either side that did not conflict has to be in the result. In an update, so do lines that the
base branch added at the same place as the work did.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from superloop.model.checks import Guarded
from superloop.model.globs import matches
from superloop.model.hunks import Fate
from superloop.model.run import Run
from superloop.model.text import clip, listing, plain, printable
from superloop.workspace import merging, survival
from superloop.workspace.commits import Commits
from superloop.workspace.survival import Change

DIFF_BYTES = 6000
MARKER_SIZE = 71
"""No file has such markers of its own, whereas a line of seven `=` may be the underline of a heading."""
CONFLICT = re.compile(
    rf"^<{{{MARKER_SIZE}}} [^\n]*\n(?P<ours>.*?)^\|{{{MARKER_SIZE}}} [^\n]*\n(?P<base>.*?)"
    rf"^={{{MARKER_SIZE}}}\r?\n(?P<theirs>.*?)^>{{{MARKER_SIZE}}} [^\n]*\n",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Sides:
    """The commits of a merge."""

    ours: str | None
    """None if the agent made the merge itself, as one part of its work."""
    theirs: str
    since: str | None = None
    """The commit that both sides started from, if that is not their merge base."""
    is_update: bool = False


def merges_of(run: Run) -> list[Sides]:
    """Lists the merges of the base branch that the run's agents have had a hand in."""
    found, work = [], run.work
    if (update := run.update) and update.parents and work.commit != work.round_start:
        since = update.old_base if len(update.parents) == 1 else None
        found.append(Sides(update.old_tip, update.parents[-1], since, is_update=True))
    if work.base_before_merge:
        found.append(Sides(None, work.base, work.base_before_merge))
    return found


def lost_changes(run: Run, commits: Commits, sides: Sides, commit: str) -> Guarded | None:
    """Describes the changes that `commit` lacks, less those that a person has let go.

    A reviewer may accept the loss, unless a change of the other side is simply undone.
    """
    lost, undone_of_theirs = _losses(commits, sides, commit)

    def is_unaccepted(change: Change) -> bool:
        return not matches(run.target.from_folder(change.file), run.work.may_lose)

    undone_of_theirs = [*filter(is_unaccepted, undone_of_theirs)]
    if not (lost := undone_of_theirs or [*filter(is_unaccepted, lost)]):
        return None
    files = [*dict.fromkeys(printable(run.target.from_folder(change.file)) for change in lost)]
    verb = "undone" if undone_of_theirs else "altered or removed"
    return Guarded(
        files=[],
        dropped=files,
        diff=clip(plain("".join(f"+++ {printable(each.file)}\n{each.shown}" for each in lost)), DIFF_BYTES),
        finding=f"Changes that the merge brought are {verb} in {listing(files)}.",
        protected=bool(undone_of_theirs),
        users_checks_hold=True,
        needed_by=[],
    )


def _losses(commits: Commits, sides: Sides, commit: str) -> tuple[list[Change], list[Change]]:
    """Returns the lost changes of both sides, and the changes of their side that are undone."""
    git = commits.git
    if sides.ours is None:
        assert sides.since
        found = survival.changes(git, sides.since, sides.theirs, commit)
        return [], [change for change in found if change.fate is Fate.UNDONE]

    merge = merging.combine(git, sides.ours, sides.theirs, sides.since, MARKER_SIZE)
    texts = {file: os.fsdecode(commits.content(merge.tree, file)) for file in merge.conflicts}
    marked = {file: text for file, text in texts.items() if CONFLICT.search(text)}

    def lost_since(start: str, side: str) -> list[Change]:
        """With each conflict as `start` has it, the merge differs from `start` only by the other changes."""
        settled = {file: CONFLICT.sub(rf"\g<{side}>", text) for file, text in marked.items()}
        found = survival.changes(git, start, commits.tree_with(merge.tree, settled), commit)
        unmarked = texts.keys() - marked.keys()
        return [change for change in found if change.fate is not Fate.KEPT and change.file not in unmarked]

    parted = sides.since or git("merge-base", sides.ours, sides.theirs)
    of_theirs = lost_since(sides.ours, "ours")
    lost = lost_since(parted, "base") or of_theirs
    if sides.is_update:
        for file, text in marked.items():
            lost = [*lost, *_dropped_additions(commits, commit, file, text)]
    return lost, [each for each in of_theirs if each.fate is Fate.UNDONE]


def _dropped_additions(commits: Commits, commit: str, file: str, merged: str) -> Iterator[Change]:
    """Yields what the base branch added, and lost only because the work added something in the same place.

    That is how two new tests at the end of one file conflict.
    """
    result = {*os.fsdecode(commits.content(commit, file)).splitlines()}
    elsewhere = {*CONFLICT.sub(r"\g<ours>", merged).splitlines()}
    for conflict in CONFLICT.finditer(merged):
        added = conflict["theirs"].splitlines()
        own_lines = {line for line in added if line.strip()} - elsewhere
        if own_lines and not conflict["base"] and own_lines.isdisjoint(result):
            yield Change(file, Fate.REWRITTEN, "".join(f"+{printable(line)}\n" for line in added))
