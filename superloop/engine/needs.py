"""A run of a batch waits for those that it needs, and starts from their work."""

from superloop.engine import finish
from superloop.engine.hold import Hold
from superloop.model.ending import Cause, Ended
from superloop.model.run import Run
from superloop.model.status import Reason, Status
from superloop.model.text import listing, one_line


def are_met(hold: Hold) -> bool:
    """If they are not, the run is parked, and is woken when one of them moves."""
    if hold.journal:
        return True
    needed = _needed(hold)
    unmet = [run for run in needed if run.status is not Status.COMPLETED]
    if len(needed) < len(hold.run.needs):
        finish.block(hold, Reason.DEPENDENCY_FAILED, "A run that it needs has been cleaned away.")
    elif not unmet:
        return True
    elif stuck := next((run for run in unmet if run.at_rest), None):
        detail = f"It needs {_name(stuck)}, which is {stuck.status} ({stuck.reason}). {stuck.detail}"
        finish.block(hold, Reason.DEPENDENCY_FAILED, one_line(detail, 600))
    else:
        hold.run.move(Status.PENDING, Reason.NEEDS, f"It waits for {listing([*map(_name, unmet)])}.")
    return False


def merge(hold: Hold) -> None:
    """Their branches as they are now, so that a person can mend a conflict there."""
    run = hold.run
    if not run.needs or run.base != run.origin or run.changed or hold.workspace.in_place:
        return
    commit = f"{run.commit}"
    merged: list[str] = []
    for needed in _needed(hold):
        if needed.branch and needed.target.location == run.target.location:
            commit, conflicts = hold.workspace.merge(commit, needed.branch, f"{needed.commit}")
            if conflicts:
                others = listing(merged) or "its base"
                mend = f"Resolve that on the branch {needed.branch}."
                raise Ended(
                    Cause.CONFLICT, f"{_name(needed)} conflicts with {others} in {listing(conflicts)}. {mend}"
                )
            merged.append(_name(needed))
    run.base = run.commit = commit


def _needed(hold: Hold) -> list[Run]:
    runs = hold.engine.runs
    return (
        hold.patiently(lambda: runs.many([*map(runs.latest_try, hold.run.needs)])) if hold.run.needs else []
    )


def _name(run: Run) -> str:
    return f"{run.settings.name} ({run.id})" if run.settings.name else run.id
