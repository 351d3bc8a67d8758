"""Builds the engine from its store, its way to enqueue a job, and its way to write a run's folder."""

from functools import cache

from superloop.api.models import LIVE_KEYS, RunDetails
from superloop.config.home import Home
from superloop.config.load import NodeConfig, node_config
from superloop.engine.engine import Engine
from superloop.model.journal import Journal
from superloop.model.run import Message, Run
from superloop.reports.folder import write_folder
from superloop.store.connection import Connection


def wire(home: Home, config: NodeConfig) -> Engine:
    url = config.redis_url or home.redis_url
    home.close_to_others()

    def send(message: Message) -> None:
        from superloop import celery_app  # Celery is slow to import, and most commands send nothing

        celery_app.send(celery_app.celery_app(url, home.node), message)

    return Engine(home, config, Connection(url), send, _write_folder)


@cache
def this_node() -> Engine:
    """Returns the engine of a service process."""
    home = Home.from_environment()
    return wire(home, node_config(home))


def _write_folder(run: Run, journal: Journal) -> None:
    write_folder(run, journal, RunDetails.with_steps(run, journal).as_json(exclude=LIVE_KEYS))
