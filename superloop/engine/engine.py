"""Defines `Engine`, which bundles a node's home folder, config, Redis connection and way to send jobs."""

from collections.abc import Callable
from dataclasses import dataclass

from superloop.config.home import Home
from superloop.config.load import NodeConfig
from superloop.model.display import Display
from superloop.model.journal import Journal
from superloop.model.run import Message, Run
from superloop.store.batches import Batches
from superloop.store.connection import Connection
from superloop.store.feed import Feed
from superloop.store.nodes import Nodes
from superloop.store.operations import Operations
from superloop.store.runs import Runs
from superloop.store.scanner import MOST_IN_A_TICK, Scanner
from superloop.store.tracking import Tracking
from superloop.store.worklist import Worklist
from superloop.workflow import registry
from superloop.workspace.clone import Clone
from superloop.workspace.git import Git
from superloop.workspace.in_place import InPlace
from superloop.workspace.workspace import Workspace, git_for


@dataclass(frozen=True)
class Engine:
    home: Home
    config: NodeConfig
    redis: Connection
    send: Callable[[Message], None]
    """Enqueues a job. It may lose the message; the watchdog sends it again."""
    write_folder: Callable[[Run, Journal], None]

    @property
    def runs(self) -> Runs:
        return Runs(self.redis, self.config.lease)

    @property
    def batches(self) -> Batches:
        return Batches(self.redis)

    @property
    def nodes(self) -> Nodes:
        return Nodes(self.redis, self.scanner)

    @property
    def operations(self) -> Operations:
        return Operations(self.redis, self.config.lease)

    @property
    def worklist(self) -> Worklist:
        return Worklist(self.redis, self.runs)

    @property
    def tracking(self) -> Tracking:
        return Tracking(self.redis, self.config.lease)

    @property
    def feed(self) -> Feed:
        return Feed(self.redis)

    def dispatch(self, most: int = MOST_IN_A_TICK) -> None:
        """Sends the messages of runs that are new, or have been woken."""
        for message in self.scanner.unsent(most):
            self.send(message)

    def display(self, run: Run) -> Display:
        """Returns what the run's workflow shows. Only a run of format 1 must be replayed for it."""
        if stored := self.runs.display(run.id):
            return stored
        journal = self.runs.journal(run.id)
        return registry.view_of(run, journal).display if journal else Display()

    def workspace(self, run: Run, git: Git | None = None) -> Workspace:
        kind = InPlace if run.settings.in_place else Clone
        return kind(run, self.home.work(run.id), git or git_for(run))

    @property
    def scanner(self) -> Scanner:
        return Scanner(self.redis, self.config.lease)
