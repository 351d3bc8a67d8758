"""Implements the verbs for a run that has ended: `result`, `summary` and `clean`."""

from collections.abc import Iterator

from superloop.api.masking import Public
from superloop.api.session import Session
from superloop.engine.control import clean as cleaning
from superloop.engine.control.verify import verify
from superloop.engine.engine import Engine
from superloop.model.checks import CheckReport
from superloop.model.errors import BadInput, Problem, WrongState
from superloop.model.run import Run, UnreadableRun
from superloop.process import disk
from superloop.reports import summary as summaries
from superloop.store.runs import only_readable, readable
from superloop.workspace import landing

SHORTEST_ID = 4


class Verdict(Public, frozen=True):
    report: CheckReport


class Cleaned(Public, frozen=True):
    id: str
    kept_because: str | None = None
    branch: str | None = None
    """If this is set, the entry is about the run's branch, and not its workspace."""


def find_ended(session: Session, name: str) -> Run:
    run = session.find(name)
    if not run.status.final:
        raise WrongState(f"Run {run.id} has not finished: it is {run.status}.")
    return run


def result(session: Session, name: str) -> Verdict:
    return Verdict(report=verify(session.engine, find_ended(session, name), session.inform))


def summary(session: Session, name: str) -> str:
    """Returns Markdown for a pull request."""
    return summaries.of_run(session.engine, find_ended(session, name))


def discard(session: Session, name: str) -> None:
    """Deletes an ended run's branch and its workspace."""
    engine, run = session.engine, session.find(name)
    if why := engine.workspace(run).unpublished(engine.runs.journal(run.id)):
        raise Problem(f"Nothing was removed, because {why} ({run.placement.workspace}).")
    landing.delete_branch(run.target, run.work.branch or "", run.work.commit)
    cleaning.remove(engine, run, records=False)


def clean(
    session: Session,
    names: list[str],
    *,
    records: bool,
    dry_run: bool,
    merged: bool = False,
    force: bool = False,
) -> Iterator[Cleaned]:
    """Removes the workspaces of the named runs, or of all of this node's that have ended, and yields each.

    Only `force` removes the last copy of any work.
    """
    engine = session.engine
    named = [_named_for_cleaning(engine, name) for name in names]
    chosen = engine.runs.with_descendants(named) or list(engine.runs.newest())
    ended = [run for run in only_readable(chosen) if _has_something_to_clean(engine, run, records=records)]
    reasons = cleaning.reasons_to_keep(engine, ended, records=records, force=force)
    if merged:
        for owner, tip in cleaning.merged_branches(engine, [*only_readable(chosen)]):
            yield _delete_branch(owner, tip, dry_run=dry_run)
    if records and not names:
        for run_id, why in cleaning.orphans(engine):
            kept_because = None if force else why
            if not (kept_because or dry_run):
                cleaning.remove_orphan(engine, run_id)
            yield Cleaned(id=run_id, kept_because=kept_because)
    for run in ended:
        if not (run.id in reasons or dry_run):
            cleaning.remove(engine, run, records=records, say=session.inform)
        yield Cleaned(id=run.id, kept_because=reasons.get(run.id))
    for damaged in chosen:
        if isinstance(damaged, UnreadableRun) and records and damaged.cancelled:
            yield _forget_damaged(engine, damaged, dry_run=dry_run, force=force)


def _delete_branch(run: Run, tip: str, *, dry_run: bool) -> Cleaned:
    assert run.work.branch
    try:
        if not dry_run:
            landing.delete_branch(run.target, run.work.branch, tip)
    except Problem as error:
        return Cleaned(id=run.id, branch=run.work.branch, kept_because=str(error).removesuffix("."))
    return Cleaned(id=run.id, branch=f"{run.work.branch} (at {tip[:8]})")


def _named_for_cleaning(engine: Engine, name: str) -> Run | UnreadableRun:
    found = engine.runs.find_any(name)
    if isinstance(found, UnreadableRun) and found.cancelled and len(name) >= SHORTEST_ID:
        return found
    run = readable(found)
    if len(name) < SHORTEST_ID and name != run.settings.name:  # it may be a name that has gone
        raise BadInput(f"{name!r} is only the start of {run.id}. To clean that run, give more of it.")
    if not run.status.final:
        raise WrongState(f"Run {run.id} has not ended. `superloop cancel {run.id}` ends it.")
    return run


def _has_something_to_clean(engine: Engine, run: Run, *, records: bool) -> bool:
    is_ours = run.status.final and run.placement.node == engine.home.node
    return is_ours and (records or engine.home.work(run.id).exists())


def _forget_damaged(engine: Engine, run: UnreadableRun, *, dry_run: bool, force: bool) -> Cleaned:
    """Nothing can be told of a damaged run's workspace, which may hold unpublished work."""
    workspace = engine.home.work(run.id)
    if workspace.exists() and not force:
        why = f"it was damaged, so look through {workspace} and delete it first. {cleaning.FORCE}"
        return Cleaned(id=run.id, kept_because=why)
    if not dry_run:
        disk.remove(workspace)
        engine.runs.forget(run.id)
    return Cleaned(id=run.id)
