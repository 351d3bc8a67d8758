"""Finds where a run's pull request is to be opened, and makes the record that looks after it."""

import secrets
from contextlib import suppress

from superloop.config import forges
from superloop.config.load import NodeConfig
from superloop.engine.engine import Engine
from superloop.model.errors import BadInput
from superloop.model.forge import Repository
from superloop.model.run import Run
from superloop.model.settings import Settings
from superloop.model.target import Target
from superloop.model.tracking import IssueLink, Pull, Ticket
from superloop.workspace.remote import origin_of

OF_STRANGERS = {"sandbox": True, "audit": True}
"""A run whose goal comes from a tracker has these, unless an option (and no config) says otherwise."""


def repository_of(config: NodeConfig, target: Target) -> Repository:
    written, *rewritten = origin_of(target)
    with suppress(BadInput):
        return forges.repository_at(config, written)
    return forges.repository_at(config, rewritten[0] if rewritten else written)


def require_possible(config: NodeConfig, settings: Settings, target: Target) -> Repository:
    """Returns the repository for a run's pull request, or raises if none could be opened.

    With an outside Redis no token is needed here, since another node's beat may have it.
    """
    if settings.in_place or not target.branch:
        raise BadInput("A pull request needs a run that starts from a branch, and is not in place.")
    site = forges.site_of(config, repository := repository_of(config, target))
    if not (config.redis_url or site.token()):
        raise BadInput(f"There is no token for {site.url}: {site.how_to_log_in}.")
    return repository


def key_for(run_id: str) -> str:
    return f"pull:{run_id}"


def track(engine: Engine, run: Run, repository: Repository) -> None:
    """Stores the record that looks after a run's pull request.

    Call it before the run is stored, so that no crash leaves a run whose pull request is forgotten.
    """
    node = None if run.target.is_url else run.placement.node
    engine.tracking.create(
        Pull(key=key_for(run.id), repository=repository, node=node, run=run.id, nonce=secrets.token_hex(8))
    )


def new_ticket(link: IssueLink, every: float, node: str | None, **more: object) -> Ticket:
    fields = {
        "key": link.key,
        "repository": link.repository,
        "number": link.number,
        "nonce": secrets.token_hex(8),
    }
    return Ticket.model_validate(fields | {"every": every, "node": node} | more)
