"""Two nodes, one Redis, a bare repository and a local one, and the runs that have been submitted."""

import os
import shutil
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench.chaos import agent
from bench.chaos.stories import DEMO, STORIES, TASK, Story
from superloop.engine.control import steering
from superloop.model.errors import BadInput, Unreachable
from superloop.process.sweep import sweep
from superloop.services import embedded
from tests.harness.node import Node, tool_folder
from tests.harness.repo import Repo

LEASE_SECONDS = 3
SLOTS = 3
RUNS_AT_ONCE = 7
"""More than there are slots, so that some messages wait where they can be dropped."""
OPENSPEC = Path(__file__).parents[2] / ".agent-clis/node_modules/.bin/openspec"


@dataclass
class Submitted:
    id: str
    story: Story
    repository: Path
    ended: str | None = None
    """How superloop first said that it had ended."""


class World:
    def __init__(self, folder, random):
        self.folder, self.random, self.ledger = folder, random, folder / "ledger"
        self.ledger.mkdir()
        self.host = Node(folder / "redis")
        config = f'redis-url = "{self.host.home.redis_url}"\nconcurrency = {SLOTS}\nsnapshot-interval = 0.5'
        self.nodes = [Node(folder / name, config, SUPERLOOP_LEASE=f"{LEASE_SECONDS}") for name in "ab"]
        self.engine = self.nodes[0].engine
        self.local = Repo(
            folder / "shop", {file.name: file.read_text() for file in DEMO.glob("project/*.py")}
        )
        self.bare = folder / "shop.git"
        self.local.git("clone", "--quiet", "--bare", ".", self.bare)
        self.runs, self.continued = [], Counter()
        self.is_closing = False
        """Only short runs are added now, so that the round does not trail on without faults."""
        self.down_until, self.frozen_until, self._starting = {}, {}, {}

    @property
    def open_runs(self):
        return [run for run in self.runs if not run.ended]

    def mend(self, now):
        """What an operator's init system would do. All else is left to superloop."""
        for process in [process for process, until in self.frozen_until.items() if until <= now]:
            del self.frozen_until[process]
            with suppress(psutil.NoSuchProcess):
                process.resume()
        if self.down_until.get(self.host, 0) > now:
            return
        embedded.ensure(self.host.home)
        for node in self.nodes:
            if node in self._starting and self._starting[node].poll() is not None:
                self._starting.pop(node).communicate()
            if not (node.files.is_up or node in self._starting or self.down_until.get(node, 0) > now):
                self._starting[node] = node.spawn("up")

    def top_up(self):
        with suppress(Unreachable):
            while len(self.open_runs) < RUNS_AT_ONCE:
                number, node = len(self.runs), self.random.choice(self.nodes)
                is_filler = self.is_closing and number >= len(STORIES)
                story = TASK if is_filler else STORIES[number % len(STORIES)]
                is_local = self.random.random() < 1 / 3
                target = self.local if is_local else f"file://{self.bare}"
                run = node.start(target, **story.options(self.ledger, number))
                self.runs.append(Submitted(run.id, story, self.local.path if is_local else self.bare))

    def look(self):
        """Notes the runs that have ended. Five kills in a row rightly block a run; a person continues it."""
        with suppress(Unreachable):
            for submitted in self.open_runs:
                try:
                    run = self.engine.runs.get(submitted.id)
                except BadInput:
                    submitted.ended = "lost"
                    continue
                if run.reason == "crash_loop":
                    self.continued[run.id] += 1
                    steering.resume(self.engine, run, None, {})
                elif run.at_rest:
                    submitted.ended = ending_of(run)
                    agent.note(self.ledger, run.id, "ended", detail=run.detail)

    def stop(self):
        for starting in self._starting.values():
            starting.communicate()
        for node in self.nodes:
            node.cli("down")


def ending_of(run):
    return f"{run.status} {run.reason or ''}".strip()


@contextmanager
def built(folder, random):
    """None of the caller's settings or agent CLIs are within its reach."""
    if not OPENSPEC.exists():
        raise SystemExit("The spec workflow needs OpenSpec. Run `sh .ci/install-clis` first.")
    tools = tool_folder(folder / "bin")
    (tools / "node").symlink_to(shutil.which("node"))
    (tools / "openspec").symlink_to(OPENSPEC)
    for name in [name for name in os.environ if name.startswith("SUPERLOOP_")]:
        del os.environ[name]
    os.environ["PATH"] = str(tools)
    world = World(folder, random)
    with embedded.using(world.host.home), ExitStack() as cleanup:
        for node in world.nodes:
            cleanup.callback(sweep, f"{node.home.node}/")
        world.mend(time.monotonic())
        yield world
