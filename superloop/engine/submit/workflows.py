"""Finds the workflow that settings name, and moves its snapshot between this node and Redis."""

from superloop.config.home import Home
from superloop.engine.engine import Engine
from superloop.model.settings import Settings
from superloop.store.snapshots import Snapshots
from superloop.workflow import registry, snapshot
from superloop.workflow.definition import Workflow


def chosen(home: Home, settings: Settings) -> Workflow:
    return registry.chosen(settings, home.workflows)


def share(engine: Engine, settings: Settings) -> None:
    """Stores the workflow's snapshot in Redis. If this node lacks it, another has stored it already."""
    if (digest := settings.workflow_snapshot) and (folder := engine.home.workflows / digest).exists():
        Snapshots(engine.redis).put(digest, snapshot.packed(folder))


def fetch(engine: Engine, settings: Settings) -> None:
    digest = settings.workflow_snapshot
    if not digest or (engine.home.workflows / digest).exists():
        return
    if packed := Snapshots(engine.redis).get(digest):
        snapshot.unpack(packed, engine.home.workflows)
