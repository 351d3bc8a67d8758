"""All that the engine is handed from outside."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from superloop.config.home import Home
from superloop.config.load import NodeConfig
from superloop.engine.flow import Workflow
from superloop.model.journal import Journal
from superloop.model.run import Message, Run
from superloop.store.connection import Connection
from superloop.store.runs import Runs
from superloop.store.watch import Watch
from superloop.workspace.workspace import Workspace


@dataclass(frozen=True)
class Engine:
    home: Home
    config: NodeConfig
    redis: Connection
    workflows: Mapping[str, Workflow]
    send: Callable[[Message], None]
    """Enqueues a job. It may lose the message; the watchdog sends it again."""
    write_folder: Callable[[Run, Journal], None]

    @property
    def runs(self) -> Runs:
        return Runs(self.redis, self.config.lease)

    def workspace(self, run: Run) -> Workspace:
        return Workspace(run, self.home.work(run.id))

    @property
    def watch(self) -> Watch:
        return Watch(self.redis, self.config.lease)
