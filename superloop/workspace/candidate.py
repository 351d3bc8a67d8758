"""Works out, in a mirror of the target, what merging a run's branch would do."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from superloop.model.run import Run
from superloop.model.text import listing
from superloop.workspace import merging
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


def examine(git: Git, run: Run, tip: str, into: str, into_tip: str, of_needs: Sequence[str]) -> Candidate:
    """`tip` is the run's commit, and `of_needs` are the commits and refs of the runs that it needs."""
    base, record, since, foreign = run.work.base, run.result.merge, None, []
    if is_ancestor(git, record.commit if record and record.commit and record.tip == tip else tip, into_tip):
        return Candidate()
    if not is_ancestor(git, base, into_tip):
        if not merging.has_work_of(git, into_tip, base):
            foreign = _commits(git, base, [into_tip, *of_needs])
        elif git.maybe("merge-base", tip, into_tip) == git.maybe("merge-base", base, into_tip):
            since = base  # it was squashed or rebased, and git would not know that
    merge = merging.combine(git, into_tip, tip, since)
    if not merge.conflicts and merge.tree == git("rev-parse", f"{into_tip}^{{tree}}"):
        return Candidate()
    if merging.has_patch(git, into_tip, base, tip):
        return Candidate()
    obstacle = None
    if merge.conflicts:
        obstacle = f"{run.work.branch} conflicts with {into} in {listing(merge.conflicts)}."
    elif foreign and into == run.target.branch:
        upstream = git.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", f"{into}@{{upstream}}")
        if dropped := _commits(git, base, [into_tip, upstream or into_tip, *of_needs]):
            obstacle = f"{run.work.branch} would bring back what {into} has dropped: {listing(dropped, 3)}."
    return Candidate(merge.tree, obstacle, foreign)


def was_merged(git: Git, run: Run, into_tip: str) -> bool:
    """Returns True if a commit has the work with which the run ended, even if the run's branch is gone."""
    record = run.result.merge
    if record and record.commit and is_ancestor(git, record.commit, into_tip):
        return True
    return has_commit(git, run.work.commit) and merging.has_work_of(git, into_tip, run.work.commit)


def _commits(git: Git, commit: str, known: Sequence[str]) -> list[str]:
    options = "--no-merges", "--no-show-signature", "--ignore-missing", "--format=%h %s"
    return git("log", *options, commit, "--not", *known, "--").splitlines()
