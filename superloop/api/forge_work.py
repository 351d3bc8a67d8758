"""Opens a run's pull request on a forge, and starts a run from a forge's issue."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from superloop import forges
from superloop.api import runs, submitting
from superloop.api.session import Session
from superloop.api.views import RunRow
from superloop.config.forges import issue_at, site_of
from superloop.config.load import run_settings
from superloop.engine.control.change import change
from superloop.engine.submit import pull_rules
from superloop.forges.forge import Forge
from superloop.model.errors import BadInput, Problem, WrongState
from superloop.model.forge import Repository
from superloop.model.tracking import Ticket
from superloop.store.lease import Lease
from superloop.tracking import issues, turns
from superloop.workspace import target

WAIT_SECONDS = 120


def open_pull(session: Session, name: str, *, wait: bool = True) -> RunRow:
    """Has a finished run's work pushed to its one pull request. Beat goes on with whatever has to wait."""
    engine = session.engine
    run = engine.runs.get(engine.runs.latest_try(session.find(name).id))
    run.refuse_if_child()
    if not (run.is_done and run.has_branch_with_work):
        raise WrongState(
            f"Run {run.id} is {run.status}. Only a COMPLETED or accepted run with a change gets one."
        )
    if not (key := run.pull_key):
        pull_rules.track(engine, run, pull_rules.require_possible(session.config, run.settings, run.target))
        key = pull_rules.key_for(run.id)

        def want(lease: Lease) -> None:
            lease.run.pull_key, lease.run.settings = key, lease.run.settings.model_copy(update={"pr": True})

        while not change(engine, run.id, engine.runs.ticket(run.id), want):
            time.sleep(0.1)
    engine.tracking.wake(key)
    session.ensure_worker(None)
    is_here = run.target.is_url or run.placement.node == engine.home.node
    deadline = time.monotonic() + WAIT_SECONDS
    while wait and is_here and not turns.take(engine, key) and time.monotonic() < deadline:
        time.sleep(0.1)
    return runs.get(session, run.id)


def start_from_issue(
    session: Session, url: str, more: str, options: dict[str, Any], run_id: str | None = None
) -> RunRow:
    """Starts a run whose goal is the issue's text and `more`. With `pr`, beat then polls the issue."""
    link = issue_at(session.config, url)
    forge = _forge(session, link.repository)
    if not ((issue := forge.issue(link.number)) and issue.is_open):
        raise BadInput(f"{link.url} is not an open issue.")
    goal = "\n\n".join(filter(None, [issues.goal_of(forge.text(link.number)), more.strip()]))
    given = {key: value for key, value in options.items() if value is not None}
    given["target"] = given.get("target") or _target_for(session, link.repository)
    draft = replace(submitting.draft(session, goal, pull_rules.OF_STRANGERS | given), issue=link)
    if not draft.settings.pr:
        return submitting.launch(session, draft, run_id)
    engine, run_id = session.engine, run_id or session.engine.runs.free_ids(1)[0]
    engine.tracking.create(pull_rules.new_ticket(link, session.config.forge_poll, None))
    deadline = time.monotonic() + WAIT_SECONDS
    while not (turn := engine.tracking.claim(link.key, if_due=False)):
        if time.monotonic() > deadline:
            raise WrongState(f"{link.url} is being looked at just now. Try again.")
        time.sleep(0.1)
    ticket = turn.record
    assert isinstance(ticket, Ticket)
    try:
        earlier = engine.runs.latest_try(ticket.run) if ticket.run and ticket.run != run_id else None
        if earlier and engine.runs.is_unfinished(earlier):
            raise WrongState(f"Run {earlier} is at work on {link.url} already.")
        ticket.run, ticket.label, ticket.goal, ticket.refusal = run_id, None, None, None
    finally:
        turn.end(0)
    row = submitting.launch(session, draft, run_id)
    engine.tracking.wake(link.key)
    return row


def _forge(session: Session, repository: Repository) -> Forge:
    return forges.connect(site_of(session.config, repository), repository)


def _target_for(session: Session, repository: Repository) -> str:
    """Returns the caller's folder if that is a clone of the repository, and otherwise its URL."""
    with suppress(Problem):
        settings = run_settings(session.home, session.caller, {})
        cloned = pull_rules.repository_of(session.config, target.resolve(settings).target)
        if cloned.url.lower() == repository.url.lower():
            return settings.target
    return repository.clone_url
