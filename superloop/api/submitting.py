"""Queues one new run, or a batch of them."""

from itertools import zip_longest
from pathlib import Path
from typing import Any, BinaryIO

from superloop.api.masking import Public
from superloop.api.session import Session
from superloop.api.views import RunRow
from superloop.config.batch import read_batch
from superloop.config.load import UNATTENDED, run_settings
from superloop.engine.submit import batches
from superloop.engine.submit.draft import Draft
from superloop.engine.submit.drafter import Drafter
from superloop.engine.submit.runs import submit
from superloop.workflow import registry
from superloop.workflow.built_in import built_in
from superloop.workflow.options import Flag


class BatchEntry(Public, frozen=True):
    id: str | None
    """A dry run gives its entries no id."""
    name: str | None
    workflow: str
    goal: str


class SubmittedBatch(Public, frozen=True):
    id: str | None
    entries: list[BatchEntry]
    worst_case: str


def workflow_names() -> list[str]:
    return built_in()


def workflow_flags() -> dict[str, Flag]:
    """Returns the options of `start` that the workflows bring, by their keys."""
    return {
        key: Flag(flag.metavar, f"{name}: {flag.help}")
        for name, workflow in registry.every().items()
        for key, field in workflow.options.model_fields.items()
        for flag in field.metadata
        if isinstance(flag, Flag)
    }


def draft(session: Session, goal: str, options: dict[str, Any], *, unattended: bool = False) -> Draft:
    """Checks a goal and the options of `start`, and stores nothing. This is for other use cases."""
    defaults: dict[str, Any] = UNATTENDED if unattended else {}
    settings = run_settings(session.home, session.caller, options, defaults)
    if named := registry.start_plan(goal, settings).target:
        earlier = settings.target
        settings = run_settings(session.home, session.caller, options, defaults | {"target": named})
        if settings.target != earlier:
            session.inform(f"Note: the target is {named}, as the goal says.")
    drafted = _drafter(session).draft(goal, settings)
    _remark(session, drafted.remarks(session.config))
    return drafted


def start(session: Session, goal: str, options: dict[str, Any], run_id: str | None = None) -> RunRow:
    return launch(session, draft(session, goal, options), run_id)


def submit_batch(
    session: Session,
    file: Path | BinaryIO,
    options: dict[str, Any] | None = None,
    *,
    tag: str | None = None,
    again: bool = False,
    dry_run: bool = False,
) -> SubmittedBatch:
    """Queues a file's open entries, with the options of `start` as defaults. With none, there is no batch."""
    asked = read_batch(file, session.home, session.caller, options, tag)
    _remark(session, asked.remarks)
    drafted = batches.draft_batch(asked, _drafter(session))
    _remark(session, drafted.remarks(session.config))
    batch, ids = None, []
    if drafted.drafts and not dry_run:
        is_local = any(each.needs_this_node for each in drafted.drafts)
        session.ensure_worker(session.home.node if is_local else None)
        submitted = batches.submit_batch(session.engine, drafted, again=again)
        batch, ids = submitted[0].batch, [run.id for run in submitted]
    entries = [
        BatchEntry(id=run_id, name=each.settings.name, workflow=each.settings.workflow, goal=each.goal)
        for each, run_id in zip_longest(drafted.drafts, ids)
    ]
    return SubmittedBatch(id=batch, entries=entries, worst_case=drafted.worst_case)


def _drafter(session: Session) -> Drafter:
    return Drafter(session.home, session.caller, other_nodes=bool(session.config.redis_url))


def _remark(session: Session, remarks: list[str]) -> None:
    for remark in remarks:
        session.inform(f"Note: {remark}")


def launch(session: Session, drafted: Draft, run_id: str | None = None) -> RunRow:
    session.ensure_worker(session.home.node if drafted.needs_this_node else None)
    return RunRow.of(submit(session.engine, drafted, run_id), session.home)
