"""Hands the engine its store, its workflows and its way to enqueue."""

from functools import cache

from superloop.config.home import Home
from superloop.config.load import NodeConfig, node_config
from superloop.engine.drafts import Drafter
from superloop.engine.engine import Engine
from superloop.model.run import Message
from superloop.reports.folder import write_folder
from superloop.store.connection import Connection
from superloop.workflows import WORKFLOWS


def wire(home: Home, config: NodeConfig) -> Engine:
    url = config.redis_url or home.redis_url

    def send(message: Message) -> None:
        from superloop import celery_app  # slow to import, and most commands send nothing

        celery_app.send(celery_app.celery_app(url, home.node), message)

    return Engine(home, config, Connection(url), WORKFLOWS, send, write_folder)


def drafter(config: NodeConfig) -> Drafter:
    return Drafter(WORKFLOWS, other_nodes=bool(config.redis_url))


@cache
def this_node() -> Engine:
    """The engine of a service process."""
    home = Home.from_environment()
    return wire(home, node_config(home))
