"""Two nodes, one Redis, their repositories, and the runs that have been submitted."""

import os
import shutil
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench.chaos import agent
from bench.chaos.stories import DEMO, ISSUE, MERGED, TASK, Story
from bench.chaos.team import Mainline, Tracker
from superloop.engine.control import steering
from superloop.model.errors import BadInput, Unreachable
from superloop.process.disk import write_atomically
from superloop.process.sweep import sweep
from superloop.services import embedded
from tests.harness.node import Node, tool_folder
from tests.harness.repo import Repo
from tests.harness.waiting import until

LEASE_SECONDS = 3
SLOTS = 3
RUNS_AT_ONCE = 7
"""More than there are slots, so that some messages wait where they can be dropped."""
OPENSPEC = Path(__file__).parents[2] / ".agent-clis/node_modules/.bin/openspec"


@dataclass
class Submitted:
    number: int
    story: Story
    repository: Path | str
    id: str | None = None
    """Of a run that is asked for over HTTP or on the tracker, this is learnt later."""
    ended: str | None = None
    """How superloop first said that it had ended."""
    is_over: bool = False
    """True once it has ended and, if it is to be, is merged or has its pull request."""


class World:
    def __init__(self, folder, random, stories, patience, cleanup):
        self.folder, self.random, self.stories, self.ledger = folder, random, stories, folder / "ledger"
        self.patience = patience
        self.ledger.mkdir()
        self.local = Repo(
            folder / "shop", {file.name: file.read_text() for file in DEMO.glob("project/*.py")}
        )
        self.bare = folder / "shop.git"
        self.local.git("clone", "--quiet", "--bare", ".", self.bare)
        self.tracker = Tracker(folder / "gitea", self.local, cleanup)
        self.mainline = Mainline(folder, self.local, self.ledger)
        self.host = Node(folder / "redis")
        config = f'redis-url = "{self.host.home.redis_url}"\nconcurrency = {SLOTS}\nsnapshot-interval = 0.5'
        variables = {"SUPERLOOP_LEASE": f"{LEASE_SECONDS}", "OUR_FORGE": self.tracker.forge.token}
        self.nodes = [
            Node(folder / name, f"{config}\n{self.tracker.config}", True, **variables) for name in "ab"
        ]
        self.engine = self.nodes[0].engine
        self.runs, self.continued = [], Counter()
        self.is_closing = False
        """Only short runs are added now, so that the round does not trail on without faults."""
        self.down_until, self.frozen_until, self._starting = {}, {}, {}

    @property
    def open_runs(self):
        return [run for run in self.runs if not run.is_over]

    def mend(self, now):
        """What an operator's init system would do. All else is left to superloop."""
        for process in [process for process, end in self.frozen_until.items() if end <= now]:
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
                number = len(self.runs)
                is_filler = self.is_closing and number >= len(self.stories) and TASK in self.stories
                self.runs.append(
                    self._submit(TASK if is_filler else self.stories[number % len(self.stories)], number)
                )

    def _submit(self, story, number):
        if story is MERGED:
            return Submitted(number, story, self.mainline.path)
        if story is ISSUE:
            self.tracker.label(number)
            return Submitted(number, story, self.tracker.forge.git_url)
        node, is_local = self.random.choice(self.nodes), self.random.random() < 1 / 3
        target = self.local if is_local else f"file://{self.bare}"
        run = node.start(target, goal=story.goal, **story.options(self.ledger, number))
        return Submitted(number, story, self.local.path if is_local else self.bare, run.id)

    def family(self, submitted):
        """Lists the runs that have called an agent for a submission, by the agents' own word."""
        return [
            *dict.fromkeys(each["id"] for each in agent.read(self.ledger, f"submission-{submitted.number}"))
        ]

    def look(self):
        with suppress(Unreachable):
            for submitted in self.open_runs:
                if submitted.id:
                    self._look_at(submitted)
                elif submitted.story is MERGED:
                    submitted.id = self.mainline.submit(self.random.choice(self.nodes), submitted.number)
                else:
                    submitted.id = next(iter(self.family(submitted)), None)

    def _look_at(self, submitted):
        """Notes if the run has ended. Five kills in a row rightly block a run; a person continues it."""
        try:
            run = self.engine.runs.get(submitted.id)
        except BadInput:
            submitted.ended, submitted.is_over = "lost", True
            return
        for each in (run, *self.engine.runs.descendants(run)):
            if each.reason == "crash_loop":
                self.continued[each.id] += 1
                steering.resume(self.engine, each, None, {})
        if not submitted.ended and run.at_rest and run.reason not in ("crash_loop", "child_blocked"):
            submitted.ended = ending_of(run)
            agent.note(self.ledger, run.id, "ended", detail=run.detail)
        if submitted.ended == "COMPLETED" and submitted.story is MERGED:
            submitted.is_over = self.mainline.merge(self.random.choice(self.nodes), run.id)
        elif submitted.ended == "COMPLETED" and submitted.story is ISSUE:
            submitted.is_over = bool(run.pull.url)
        else:
            submitted.is_over = bool(submitted.ended)

    def set_clock(self, offset):
        """Sets the clock of the Redis server, which is the one that leases and waits go by."""
        write_atomically(self.folder / "clock", f"{offset:+d}\n".encode())

    def stop(self):
        for starting in self._starting.values():
            starting.communicate()
        for node in self.nodes:
            node.cli("down")


def ending_of(run):
    return f"{run.status} {run.reason or ''}".strip()


@contextmanager
def built(folder, random, stories, patience):
    """None of the caller's settings or agent CLIs are within its reach."""
    if not OPENSPEC.exists():
        raise SystemExit("The spec workflow needs OpenSpec. Run `sh .ci/install-clis` first.")
    if not (faketime := next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)):
        raise SystemExit("A stepped clock needs libfaketime. Run `sh .ci/install-git-tools` first.")
    tools = tool_folder(folder / "bin")
    _fake_the_time_of(tools / "redis-server", faketime, folder / "clock")
    (tools / "node").symlink_to(shutil.which("node"))
    (tools / "openspec").symlink_to(OPENSPEC)
    for name in [name for name in os.environ if name.startswith("SUPERLOOP_")]:
        del os.environ[name]
    os.environ["PATH"] = str(tools)
    with ExitStack() as cleanup:
        world = World(folder, random, stories, patience, cleanup)
        world.set_clock(0)
        cleanup.enter_context(embedded.using(world.host.home))
        for node in world.nodes:
            cleanup.callback(sweep, f"{node.home.node}/")
        world.mend(time.monotonic())
        until(lambda: all(node.files.stack() for node in world.nodes))
        world.tracker.watch(world.nodes[0], world.ledger)
        yield world


def _fake_the_time_of(link, library, clock):
    program = link.resolve()
    link.unlink()
    variables = f"LD_PRELOAD={library} FAKETIME_TIMESTAMP_FILE={clock}"
    variables += " FAKETIME_NO_CACHE=1 FAKETIME_DONT_FAKE_MONOTONIC=1"
    link.write_text(f'#!/bin/sh\nexport {variables}\nexec {program} "$@"\n')
    link.chmod(0o755)
