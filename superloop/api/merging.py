"""Merges finished runs, one after another."""

from collections.abc import Iterator

from superloop.api import runs, successors
from superloop.api.masking import Public
from superloop.api.session import Session
from superloop.engine.control import needs
from superloop.engine.control.merge import MergeOptions, MergeQueue
from superloop.model.errors import BadInput, MergeRefused, NeedsUpdate, Problem, Unreachable
from superloop.model.events import Kind
from superloop.model.next_steps import NextStep, main_step
from superloop.model.run import Run
from superloop.store.runs import readable


class MergeResult(Public, frozen=True):
    run: str
    title: str
    branch: str | None
    into: str = ""
    commit: str = ""
    changed: bool = False
    notes: list[str] = []
    set_aside: str | None = None
    """The reason why the run was not merged."""
    next_step: NextStep | None = None


def merge(
    session: Session, name: str, into: str | None = None, *, squash: bool = False, message: str | None = None
) -> MergeResult:
    """Merges one run, and raises if that cannot be done."""
    run = session.find(name)
    with _queue(session, 1, MergeOptions(into, squash, message)) as queue:
        try:
            return _merged(queue, run)
        except NeedsUpdate as error:
            fix = f" `superloop update {run.id}` fixes that." if into in (None, run.target.branch) else ""
            raise NeedsUpdate(f"{error} Nothing was changed.{fix}") from None
        except MergeRefused as error:
            raise MergeRefused(f"{error} Nothing was changed.") from None


def merge_all(
    session: Session,
    names: list[str],
    batch: str | None,
    into: str | None = None,
    *,
    squash: bool = False,
    message: str | None = None,
    update: bool = False,
) -> Iterator[MergeResult]:
    """Yields what became of each run. With `update`, those that need one are updated after the rest."""
    if update and into:
        raise BadInput("--update follows each run's base branch, so it does not go with --into.")
    members = [*map(readable, runs.stored(session, batch=batch))] if batch else [*map(session.find, names)]
    waiting = needs.in_order(session.engine, members)
    if batch:
        waiting = [run for run in waiting if not run.is_done or run.has_branch_with_work]
    with _queue(session, len(waiting), MergeOptions(into, squash, message, by_name=not batch)) as queue:
        for may_update in (False, True) if update else (False,):
            unmerged: list[Run] = []
            for run in waiting:
                result = _try(session, queue, run, unmerged, may_update=may_update)
                if result.set_aside:
                    unmerged.append(run)
                if result.set_aside and update and not may_update:
                    session.inform(f"{result.set_aside} It goes after the rest.")
                else:
                    yield result
            waiting = [session.engine.runs.get(run.id) for run in unmerged]


def _queue(session: Session, count: int, options: MergeOptions) -> MergeQueue:
    if options.message is not None and not (options.squash and count == 1 and options.message.strip()):
        raise BadInput("--message words the commit of one run's --squash, and must hold some text.")
    return MergeQueue(session.engine, options, session.inform)


def _try(
    session: Session, queue: MergeQueue, run: Run, unmerged: list[Run], *, may_update: bool
) -> MergeResult:
    needed = {version.id for versions in needs.needed_by(session.engine, run) for version in versions}
    if need := next((each for each in unmerged if each.id in needed), None):
        again = NextStep("merge", run.id, " --update", f"once {need.title} is merged")
        return _set_aside(
            run, f"It needs {need.title}, which was set aside.", again if run.is_done else main_step(run)
        )
    session.inform(f"Merging {run.title}.")
    try:
        try:
            return _merged(queue, run)
        except NeedsUpdate as error:
            if not may_update:
                return _set_aside(run, str(error), NextStep("update", run.id, "", "then merge it again"))
            session.inform(f"{error} Updating it.")
        run = _updated(session, run)
        if not run.is_done:
            return _set_aside(run, f"Its update is {run.status} ({run.reason}). {run.detail}", main_step(run))
        return _merged(queue, run)
    except Unreachable:
        raise
    except Problem as error:
        return _set_aside(run, str(error), main_step(run))


def _updated(session: Session, run: Run) -> Run:
    (row,) = successors.update(session, [run.id])
    for _, entries in runs.follow(session, row.info.id):
        for entry in entries:
            if entry.kind is Kind.ENGINE:
                session.inform(f"  {row.info.id}: {entry.text}")
    return session.engine.runs.get(row.info.id)


def _merged(queue: MergeQueue, run: Run) -> MergeResult:
    merged = queue.merge(run)
    return MergeResult(run=run.id, title=run.title, **vars(merged))


def _set_aside(run: Run, why: str, next_step: NextStep) -> MergeResult:
    return MergeResult(
        run=run.id, title=run.title, branch=run.work.branch, set_aside=why, next_step=next_step
    )
