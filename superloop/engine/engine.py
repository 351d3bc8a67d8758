"""All that the engine is handed from outside."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from superloop.config.home import Home
from superloop.config.load import NodeConfig
from superloop.engine.flow import Workflow
from superloop.model.journal import Journal
from superloop.model.run import Message, Run
from superloop.store.batches import Batches
from superloop.store.connection import Connection
from superloop.store.nodes import Nodes
from superloop.store.runs import Runs
from superloop.store.watch import MOST_IN_A_TICK, Watch
from superloop.workspace.workspace import Workspace


@dataclass(frozen=True)
class Engine:
    home: Home
    config: NodeConfig
    redis: Connection
    load_workflows: Callable[[], Mapping[str, Workflow]]
    send: Callable[[Message], None]
    """Enqueues a job. It may lose the message; the watchdog sends it again."""
    write_folder: Callable[[Run, Journal], None]

    @property
    def workflows(self) -> Mapping[str, Workflow]:
        return self.load_workflows()

    @property
    def runs(self) -> Runs:
        return Runs(self.redis, self.config.lease)

    @property
    def batches(self) -> Batches:
        return Batches(self.redis)

    @property
    def nodes(self) -> Nodes:
        return Nodes(self.redis, self.watch)

    def dispatch(self, most: int = MOST_IN_A_TICK) -> None:
        """Sends the messages of runs that are new, or have been woken."""
        for message in self.watch.unsent(most):
            self.send(message)

    def workspace(self, run: Run) -> Workspace:
        return Workspace(run, self.home.work(run.id))

    @property
    def watch(self) -> Watch:
        return Watch(self.redis, self.config.lease)
