"""What a benchmark stands on: nodes with the default timers, a repository, and scripted agents."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from superloop.services import embedded
from tests.harness.node import Node, tool_folder
from tests.harness.repo import Repo

DONE = "test -f done"


class Row(NamedTuple):
    measure: str
    measured: str
    target: str
    holds: bool


class Rig:
    def __init__(self, folder, cleanup):
        self.folder, self._cleanup = folder, cleanup
        self.repo = Repo(folder / "app")

    def node(self, config="", *, up=True):
        node = Node(tempfile.mkdtemp(dir=self.folder))
        node.home.config.write_text(f"flower-port = 0\nweb-port = 0\n{config}\n")
        self._cleanup.callback(node.close)
        if up:
            node.cli("up")
        return node

    def redis(self):
        """A server that no worker uses yet, as a line of config."""
        home = self.node(up=False).home
        self._cleanup.enter_context(embedded.using(home))
        return f'redis-url = "{home.redis_url}"'

    def agent(self, body):
        """As little as an agent can be. `$0.log` is its own file."""
        handle, path = tempfile.mkstemp(prefix="agent-", dir=self.folder)
        with open(handle, "w") as file:
            file.write(f"#!/bin/sh\n{body}\n")
        os.chmod(path, 0o755)
        Path(f"{path}.log").touch()
        return path


def logged(agent):
    return [line.split() for line in Path(f"{agent}.log").read_text().splitlines()]


def command(node, *words, env=None):
    """From a cold start, as a user would run it."""
    argv = [sys.executable, "-I", "-m", "superloop", *words]
    subprocess.run(argv, env=node.env | (env or {}), capture_output=True, check=True)


def median_seconds(action, times=15):
    def timed():
        began = time.perf_counter()
        action()
        return time.perf_counter() - began

    return statistics.median(timed() for _ in range(times))


@contextmanager
def rigged():
    folder, path = Path(tempfile.mkdtemp(prefix="bench-")), os.environ["PATH"]
    with ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, folder)
        cleanup.callback(os.environ.__setitem__, "PATH", path)
        os.environ["PATH"] = str(tool_folder(folder / "bin"))
        yield Rig(folder, cleanup)
