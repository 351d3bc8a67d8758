"""Merges a completed run's branch into the user's, if the merged commit passes the run's checks."""

from dataclasses import dataclass

from superloop.engine.control.verify import Say, check_in_mirror, shell_of
from superloop.model.errors import BadInput, MergeRefused, WrongState
from superloop.model.journal import Journal
from superloop.model.run import Run
from superloop.model.status import Status
from superloop.model.text import listing
from superloop.workspace import published


@dataclass(frozen=True)
class Merged:
    into: str
    commit: str
    changed: bool
    """False if the branch had all of the work already."""


def merge(run: Run, journal: Journal, into: str | None, say: Say) -> Merged:
    """Merges the run's branch. The target changes only if the merged commit passes the checks."""
    if run.settings.in_place:
        raise BadInput(f"Run {run.id} worked in place, so there is nothing to merge.")
    if run.status is not Status.COMPLETED:
        raise WrongState(f"Run {run.id} is {run.status}. Only a COMPLETED run is merged.")
    if (branch := into or run.target.branch) is None:
        raise BadInput(f"Run {run.id} did not start from a branch. Name one with --into.")
    if run.result.changed_tests:
        say(f"Changed tests: {listing(run.result.changed_tests)}.")
    published.refuse_if_dirty(run.target, branch)
    with shell_of(run, journal, say) as shell, published.mirror(run.target, shell.git) as git:
        old, new = published.merged(git, run, branch)
        if new == old:
            return Merged(branch, old, changed=False)
        if not (report := check_in_mirror(shell, git, new)).passed:
            say(report.complaint)
            raise MergeRefused(
                f"{run.work.branch} fails its checks when merged into {branch}. Nothing was changed."
            )
        published.refuse_if_dirty(run.target, branch)
        published.fast_forward(git, run.target, branch, new)
    return Merged(branch, new, changed=True)
