"""A node of the tests' own: a home, its real stack, and the commands a user would type."""

import base64
import json
import os
import signal
import subprocess
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path
from shutil import which
from textwrap import dedent
from unittest import mock

import psutil

from superloop.api import steering, submitting
from superloop.api.session import Session
from superloop.api.wiring import wire
from superloop.config.home import Home
from superloop.config.load import node_config
from superloop.engine.control.steering import resume
from superloop.engine.job.runner import run_job
from superloop.engine.submit.runs import submit
from superloop.model.errors import Unreachable
from superloop.model.status import Stop
from superloop.process.sweep import marked, sweep
from superloop.services import daemon
from superloop.services.state import StackFiles
from superloop.services.valkey import server_program
from superloop.tasks.stop import stop
from tests.harness import warm
from tests.harness.waiting import until

LEASE_SECONDS = 4
# No real agent CLI is ever on this PATH, wherever it is installed.
TOOLS = "sh bash git env cat mkdir mv cp rm ln ls touch sleep grep sed head tail tr wc sort seq date diff"
TOOLS += " cmp chmod setsid nohup true false test basename dirname readlink uname cut yes awk find xargs make"
TOOLS += " git-lfs git-crypt bwrap"


def tool_folder(folder):
    folder.mkdir()
    programs = {name: which(name) for name in TOOLS.split()} | {"redis-server": server_program()}
    for name, program in programs.items():
        if program:
            (folder / name).symlink_to(program)
    if not programs["bwrap"]:  # or `doctor` would download it into each test's home
        _write_program(folder / "bwrap", "echo 'bwrap: it is not installed' >&2; exit 1")
    pythons = {
        "python": "-S",
        "python3": "-S",
        "pytest": "-m pytest -p no:hypothesispytest -p no:anyio -p no:schemathesis",
        "superloop": "-I -m superloop",
    }
    for name, arguments in pythons.items():
        _write_program(folder / name, f'exec "{sys.executable}" {arguments} "$@"')
    return folder


def _write_program(file, shell):
    file.write_text(f"#!/bin/sh\n{shell}\n")
    file.chmod(0o755)


def _heed_signals():
    """A shell's background job ignores Ctrl-C, and `nohup` a hangup. So would all that they start."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def work_off(engine, run_id):
    while engine.runs.get(run_id).has_job:
        run_job(engine, run_id, engine.runs.ticket(run_id), lambda: False)


class Node:
    def __init__(self, folder, config="", web=False, **variables):
        self.folder, self.home = Path(folder), Home(Path(folder, "home"))
        self.home.folder(".")
        dashboard = "web-port = 0" if web else "web = false"
        self.home.config.write_text(f"lease = {LEASE_SECONDS}\nflower-port = 0\n{dashboard}\n{config}\n")
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "LANG": "C.UTF-8",
            "SUPERLOOP_HOME": str(self.home.path),
            **variables,
        }
        self.files = StackFiles(self.home)

    @property
    def engine(self):
        return wire(self.home, node_config(self.home))

    def configure(self, toml):
        self.home.config.write_text(f"{self.home.config.read_text()}{dedent(toml)}\n")

    def spawn(self, *args, cwd=None, env=None, stdin=subprocess.DEVNULL):
        return subprocess.Popen(
            [sys.executable, "-I", "-m", "superloop", *map(str, args)],
            cwd=cwd or self.folder,
            env=self.env | (env or {}),
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=_heed_signals,
        )

    def serve(self, *services):
        """As a server does: without the keeper and Flower, which are half of the start of a stack."""
        with mock.patch.dict(os.environ, self.env, clear=True):
            started = {daemon.spawn(self.home, name, [name], self.files.mark).pid for name in services}
        until(self.engine.redis.answers, "Redis")
        until(lambda: started <= {alive.pid for alive in self.engine.scanner.alive()}, "the services")

    def cli(self, *args, code=0, stdin="", cwd=None, env=None):
        ended, out, err = warm.run([*map(str, args)], cwd or self.folder, self.env | (env or {}), stdin)
        assert "Traceback" not in err, err
        assert ended == code, f"exit {ended}\n{out}\n{err}"
        return subprocess.CompletedProcess(args, code, out, err)

    def status(self, run):
        return json.loads(self.cli("status", run.id, "--json").stdout)

    def start(self, target, agent=None, goal="Do the work", named=None, **options):
        """What `start --detach` does, without the cost of a new process."""
        options = {"target": str(target), "adapter_command": agent and str(agent), "agent": named, **options}
        return submit(self.engine, self.draft(goal, **options))

    def draft(self, goal="Do the work", **options):
        return submitting.draft(Session(self.home), goal, options)

    def cancel(self, run):
        """What `cancel` does, without the cost of its own process for the stop."""

        def stop_here(engine, run_ids):
            for run_id in run_ids:
                stop(engine, run_id)

        with Session(self.home) as session, mock.patch.object(steering, "stop_runs", stop_here):
            steering.stop(session, run.id, Stop.CANCEL)
            return self.get(run)

    def run(self, target, agent=None, **options):
        return self.settled(self.start(target, agent, **options))

    def complete(self, target, agent, **options):
        """Starts a run and does its jobs in this process."""
        return self.work_off(self.start(target, agent, **options))

    def resume(self, run, **options):
        resume(self.engine, self.get(run), None, options)
        return self.work_off(run)

    def work_off(self, run):
        """Does the run's jobs in this process, for a node that has no worker."""
        work_off(self.engine, run.id)
        return self.get(run)

    def when(self, run, condition):
        runs = self.engine.runs

        def met():
            with suppress(Unreachable):
                return condition(now := runs.get(run.id)) and now

        return until(met, lambda: f"run {run.id}, whose log is:\n{self.log(run)}")

    def settled(self, run):
        return self.when(run, lambda now: now.status.final or now.needs_attention)

    def get(self, run):
        return self.engine.runs.get(run.id)

    def journal(self, run):
        return self.engine.runs.journal(run.id)

    def counted(self, run, step="work"):
        return [attempt.counted_as for attempt in self.journal(run)[step].attempts]

    def log(self, run):
        return "\n".join(logged.event.text for logged in self.engine.runs.events(run.id))

    def pid(self, service):
        if service == "redis":
            return until(lambda: marked(f"{self.home.node}/redis"))[0].pid
        return until(self.files.stack).pids[service]

    def processes(self, below=""):
        return marked(f"{self.home.node}/{below}")

    def kill_everything(self):
        for process in self.processes():  # so that none sees another die
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        sweep(f"{self.home.node}/")
        assert not self.processes()

    def flower(self, path, method="GET", login=None, read=json.load):
        request = urllib.request.Request(until(self.files.flower).url + path, method=method)
        secret = base64.b64encode((login or self.files.flower_login()).encode()).decode()
        request.add_header("Authorization", f"Basic {secret}")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as reply:
            return read(reply)

    def close(self):
        if not self.processes():
            return
        try:
            self.cli("down")
            assert [process.cmdline() for process in self.processes()] == []
        finally:
            sweep(f"{self.home.node}/")
