"""Works out, in a mirror of the target, what merging a run's branch would do."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from superloop.model.hunks import Fate
from superloop.model.run import Run
from superloop.model.text import listing
from superloop.workspace import merging, survival
from superloop.workspace.commits import Commits
from superloop.workspace.git import Git
from superloop.workspace.repository import has_commit, is_ancestor


@dataclass(frozen=True)
class Candidate:
    tree: str | None = None
    """The merged files, or None if the branch to merge into has all of the work already."""
    obstacle: str | None = None
    """Says why the branch cannot be merged as it is."""
    foreign: list[str] = field(default_factory=list)
    """The commits that would come along, and are neither the run's work nor that of a run that it needs."""
    reverted: bool = False
    """True if the work was merged and then reverted, so that this merge would bring it back."""


def examine(
    git: Git, lineage: list[Run], needs: Sequence[Run], tip: str, into: str, into_tip: str
) -> Candidate:
    """`lineage` ends with the run, whose branch is at `tip`. `needs` has every version of what it needs."""
    run, merge = lineage[-1], None
    has_landed = is_ancestor(git, tip, into_tip) or _merged_by_us(git, run, into_tip) == tip
    if not has_landed:
        since = last_landed(git, lineage, tip, into_tip)
        merge = merging.combine(git, into_tip, tip, since)
        has_landed = merge.changes_nothing or merging.once_had(git, into_tip, since or run.work.base, tip)
    # git takes reverted commits for merged, so their changes must be applied anew.
    is_reverted = has_landed and is_undone(git, run, into_tip)
    is_extended = len(lineage) > 1 or tip != run.work.commit
    if is_reverted:
        merge = merging.combine(git, into_tip, tip, run.work.base)
    elif not has_landed and is_extended and (since := base_of_reverted_work(git, lineage, tip, into_tip)):
        merge = merging.combine(git, into_tip, tip, since)
    if merge is None or merge.changes_nothing or (has_landed and not is_reverted):
        return Candidate()

    foreign, obstacle = _foreign(git, run, needs, into_tip), None
    if merge.conflicts:
        obstacle = f"{run.work.branch} conflicts with {into} in {listing(merge.conflicts)}."
    elif foreign and into == run.target.branch and not run.parent:  # a child starts from its parent's commits
        upstream = git.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", f"{into}@{{upstream}}")
        if dropped := _foreign(git, run, needs, into_tip, upstream or into_tip):
            obstacle = f"{run.work.branch} would bring back what {into} has dropped: {listing(dropped, 3)}."
    return Candidate(merge.tree, obstacle, foreign, is_reverted)


def is_undone(git: Git, run: Run, commit: str) -> bool:
    """Returns True if `commit` has none of the run's changes: each hunk is as it was before the run."""
    work, commits = run.work, Commits(git)
    if not (has_commit(git, work.commit) and has_commit(git, work.base)):
        return False
    own = {*commits.changed_files(work.base, work.commit)}
    if not own or not own.issubset(commits.changed_files(work.commit, commit)):  # this is the quick answer
        return False
    return all(each.fate is Fate.UNDONE for each in survival.changes(git, work.base, work.commit, commit))


def base_of_reverted_work(git: Git, lineage: list[Run], tip: str, into_tip: str) -> str | None:
    """If the branch at `tip` builds on work that was merged and then reverted, returns that work's base."""
    origin = lineage[-1].work.origin
    for run in lineage:
        is_inherited = is_ancestor(git, run.work.commit, tip) and not is_ancestor(
            git, run.work.commit, origin
        )
        if is_inherited and is_undone(git, run, into_tip) and was_merged(git, run, into_tip):
            return run.work.base
    return None


def last_landed(git: Git, lineage: list[Run], tip: str, into_tip: str) -> str | None:
    """Returns the newest commit below `tip` whose work was squashed or rebased into the other branch.

    git would merge from an older commit, and so bring back what either side has removed since.
    """
    landed = [_merged_by_us(git, run, into_tip) for run in reversed(lineage)]
    commits = [
        commit
        for run, by_us in zip(reversed(lineage), landed, strict=True)
        for commit in (by_us, run.work.commit)
    ]
    parted = git.maybe("merge-base", tip, into_tip)
    for commit in dict.fromkeys([*commits, lineage[-1].work.base]):
        if not (commit and parted) or commit in (tip, parted):
            continue
        is_between = is_ancestor(git, parted, commit) and is_ancestor(git, commit, tip)
        if is_between and (commit in landed or merging.has_work_of(git, into_tip, commit)):
            return commit
    return None


def was_merged(git: Git, run: Run, into_tip: str) -> bool:
    """Returns True if a commit has the work with which the run ended, even if the run's branch is gone."""
    if _merged_by_us(git, run, into_tip):
        return True
    return has_commit(git, run.work.commit) and merging.has_work_of(git, into_tip, run.work.commit)


def commits_of(git: Git, tip: str, *known: str) -> list[str]:
    """Names the commits that `tip` has and the others lack, but for merges."""
    options = "--no-merges", "--no-show-signature", "--ignore-missing", "--format=%h %s"
    return git("log", *options, tip, "--not", *known, "--").splitlines()


def _merged_by_us(git: Git, run: Run, into_tip: str) -> str | None:
    """Returns the commit of the run's branch that `superloop merge` took, if the result is still there."""
    record = run.result.merge
    return record.tip if record and record.commit and is_ancestor(git, record.commit, into_tip) else None


def _foreign(git: Git, run: Run, needs: Sequence[Run], *known: str) -> list[str]:
    found = commits_of(git, run.work.base, *known)
    for work in (need.work for need in needs if found and need.work.branch):
        for tip in (work.commit, f"refs/heads/{work.branch}"):
            own = commits_of(git, tip, work.base)
            found = [commit for commit in found if commit not in own]
    return found
