"""Hands the engine its store, its workflows and its way to enqueue.

Celery and the workflows are slow to import, and a command such as `status` needs neither.
"""

from functools import cache
from typing import TYPE_CHECKING

from superloop.config.home import Home
from superloop.config.load import NodeConfig, node_config
from superloop.engine.engine import Engine
from superloop.engine.flow import Workflow
from superloop.model.journal import Journal
from superloop.model.run import Message, Run
from superloop.store.connection import Connection

if TYPE_CHECKING:
    from superloop.engine.drafts import Drafter


def wire(home: Home, config: NodeConfig) -> Engine:
    url = config.redis_url or home.redis_url

    def send(message: Message) -> None:
        from superloop import celery_app

        celery_app.send(celery_app.celery_app(url, home.node), message)

    return Engine(home, config, Connection(url), _workflows, send, _write_folder)


def drafter(config: NodeConfig) -> "Drafter":
    from superloop.engine.drafts import Drafter

    return Drafter(_workflows(), other_nodes=bool(config.redis_url))


@cache
def this_node() -> Engine:
    """The engine of a service process."""
    home = Home.from_environment()
    return wire(home, node_config(home))


def _workflows() -> dict[str, Workflow]:
    from superloop.workflows import WORKFLOWS

    return WORKFLOWS


def _write_folder(run: Run, journal: Journal) -> None:
    from superloop.reports.folder import write_folder

    write_folder(run, journal)
