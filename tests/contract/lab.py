"""A user with a throwaway home, dummy keys, the pinned CLIs and no network but the scripted model."""

import json
import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psutil

from superloop.agents import ADAPTERS
from superloop.model.agent import Agent, Call, Output
from superloop.model.ending import Exit
from superloop.services.valkey import server_program
from tests.contract.isolation import Isolation, Unavailable
from tests.contract.model import Model
from tests.harness import programs
from tests.harness.waiting import until

CLIS = ("claude", "gemini", "codex")
INSTALLED = Path(__file__).parents[2] / ".agent-clis" / "node_modules" / ".bin"
COMMAND_SECONDS = 120
NOBODY = 65534
# These limits belong to the new user namespace, so they hold only for the command and what it starts.
NO_NAMESPACES = (
    *("unshare", "--user", "--map-root-user", "sh", "-ec"),
    'for kind in user mnt; do echo 0 > /proc/sys/user/max_${kind}_namespaces; done; exec "$@"',
    "sh",
)

GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "model": {"name": "gemini-2.5-pro"},
    "privacy": {"usageStatisticsEnabled": False},
}
CODEX_CONFIG = """
model_provider = "scripted"

# Otherwise every call waits 5 s to send them.
[analytics]
enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "CODEX_API_KEY"
stream_max_retries = 1

# The tests' folders are all in /tmp, where its sandbox would otherwise allow any write.
[sandbox_workspace_write]
exclude_slash_tmp = true
"""


class Lab:
    def __init__(self, folder, repo):
        if missing := [cli for cli in CLIS if not (INSTALLED / cli).exists()]:
            raise Unavailable(f"Not installed: {', '.join(missing)}. Run .ci/install-clis.")
        if not (node := shutil.which("node")):
            raise Unavailable("The agent CLIs need Node.js on PATH.")
        self.repo, self.home, self.state = repo, folder, folder / ".local/state/superloop"
        self._furnish(node)
        self._isolation = Isolation()
        self.model = Model(self._isolation.listener)
        self._write(".codex/config.toml", CODEX_CONFIG.format(url=self.model.url))
        self.env = {
            "PATH": os.pathsep.join([str(self.home / "bin"), str(INSTALLED), "/usr/bin", "/bin"]),
            "HOME": str(self.home),
            "TMPDIR": str(self.home / "tmp"),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "SUPERLOOP_LEASE": "3",
            "SUPERLOOP_FLOWER_PORT": "0",
            "SUPERLOOP_WEB": "false",
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": self.model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "1",
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "CODEX_API_KEY": "dummy",
        }
        """All that a command gets. The stack keeps what the first command had."""
        self.prefix = ()
        """The words that go before every command."""

    def _furnish(self, node):
        self._write("bin/superloop", f'#!/bin/sh\nexec "{sys.executable}" -I -m superloop "$@"\n').chmod(
            0o755
        )
        (self.home / "bin" / "node").symlink_to(node)
        (self.home / "bin" / "valkey-server").symlink_to(server_program())
        (self.home / "tmp").mkdir()
        self._write(".gemini/settings.json", json.dumps(GEMINI_SETTINGS))

    def become_ordinary(self):
        """Has all later commands run as a user who is not root. Until then they run as root, or as if."""
        if os.geteuid():
            self.prefix = ("unshare", "--user", f"--map-user={os.geteuid()}", f"--map-group={os.getegid()}")
            return
        programs.require("setpriv")
        own = [self.home, self.repo.path]
        tools = [
            INSTALLED.parents[2],
            Path(sys.base_prefix),
            *(file.resolve().parents[1] for file in self.home.glob("bin/*") if file.is_symlink()),
        ]
        self.run(sys.executable, "-I", Path(__file__).with_name("opening.py"), *own, *tools)
        self.run("chown", "-hR", f"{NOBODY}:{NOBODY}", *own)
        self.prefix = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")

    def _write(self, name, text):
        file = self.home / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def run(self, *argv, code=0):
        """Runs a command inside, in the repository, and returns its stdout. `code=None` takes any."""
        done = self._isolation.run([*self.prefix, *argv], self.repo, self.env, COMMAND_SECONDS)
        assert code in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    def call(self, cli, prompt, schema, **mode):
        """One call by the adapter alone, with no stack. Returns its reply."""
        adapter, schema_file = ADAPTERS[cli], self._write("schema.json", schema)
        call = Call(
            Agent(name=cli, kind=cli),
            conversation=str(uuid4()),
            resume=False,
            schema=schema,
            schema_file=schema_file,
            **mode,
        )
        variables = [f"{name}={value}" for name, value in adapter.sets.items()]
        stdout = self.run(
            "sh",
            "-c",
            'exec env "$@" <"$0"',
            self._write("prompt", prompt),
            *variables,
            cli,
            *adapter.argv(call),
        )
        return adapter.reply(Output(stdout.splitlines, stdout, "", Exit("exited", 0), time.time()))

    def start(self, goal, *options):
        return self.run("superloop", "start", goal, "--detach", *options).strip()

    def settled(self, run):
        """Waits until the run has ended or is blocked, and returns its `status --json`."""

        def status():
            # Its folder is far cheaper to poll than the command is.
            states = [json.loads(file.read_text()) for file in self.state.glob(f"runs/*{run}*/state.json")]
            if any(state["status"] in ("COMPLETED", "FAILED", "CANCELLED", "BLOCKED") for state in states):
                return json.loads(self.run("superloop", "status", run, "--json"))
            return None

        return until(status, lambda: f"run {run}, whose log is:\n{self.log(run)}")

    def log(self, run):
        return self.run("superloop", "logs", run)

    def kill_worker(self):
        stack = json.loads((self.state / "stack" / "stack.json").read_text())
        self.run("sh", "-c", 'kill -KILL "$0"', stack["pids"]["worker"])

    def kill_clis(self):
        for process in self._isolation.services():
            with suppress(psutil.NoSuchProcess):
                if any(".agent-clis" in word for word in process.cmdline()[:2]):
                    process.kill()

    def close(self):
        self._isolation.close()
        self.model.close()
