"""A team with a repository on a forge, a clone of it, and an agent that does what it is told in shell."""

import time
from dataclasses import replace
from unittest import mock

from superloop.beat.watchdog import tick
from superloop.engine.job.runner import run_job
from superloop.model.status import Reason
from superloop.store.connection import PREFIX
from superloop.store.runs import only_readable
from superloop.tracking import turns
from tests.forges.gitea import WORKFLOW
from tests.harness.repo import Repo
from tests.harness.script import say
from tests.harness.waiting import until

# It runs the newest line that starts with "RUN ": that of the feedback, or else of the goal.
OBEY = """
if step resolve; then marked ours && echo Ours > README || echo Both > README; exit; fi
eval "$(grep -o 'RUN .*' "$prompt" | head -1 | cut -c5-)"
"""
DONE = "test -f done"


class Team:
    def __init__(self, node, forge, relay, repo, script):
        self.node, self.forge, self.relay, self.repo, self.cli = node, forge, relay, repo, node.cli
        self.url = f"{relay.url}/{forge.name}"
        self.agent = script(OBEY, reviewer=say({"accept": True, "issues": []}), auditor=say({"findings": []}))
        repo.git("push", "--quiet", forge.git_url, "main")
        until(forge.has_code, "the forge to notice the push")
        repo.git("remote", "add", "origin", f"{self.url}.git")
        self.colleague = Repo.at(repo.path.with_name("colleague"))
        repo.git("clone", "--quiet", "--branch=main", forge.git_url, self.colleague)

    def with_ci(self):
        self.push("main", {".gitea/workflows/ci.yml": WORKFLOW})
        self.repo.git("pull", "--quiet", self.forge.git_url, "main")

    def start(self, shell="echo one > done", place="folder", **options):
        target = self.repo if place == "folder" else f"{self.url}.git"
        return self.node.start(
            target, self.agent, goal=f"RUN {shell}", **{"check": DONE, "pr": True} | options
        )

    def opened(self, *arguments, **options):
        run = self.start(*arguments, **options)
        self.settle()
        return self.node.get(run)

    def watch(self, *options, label="superloop"):
        own = "--adapter-command", self.agent, "--check", DONE, *(options or ["--no-sandbox"])
        return self.cli("watch", "add", "night", self.url, "--label", label, "--every", "1s", *own)

    def labelled(self, body="RUN echo one > done", title="Make it done", author="writer", by="writer"):
        number = self.forge.open_issue(title, body, author)
        self.forge.label(number, "SuperLoop", by)
        return number

    def look(self):
        """Does what beat would do in time: looks at each record that is not resting."""
        engine = self.node.engine
        owners = ("any", engine.home.node)
        for key in [
            key
            for owner in owners
            for key in engine.redis.command("ZRANGE", f"{PREFIX}tracked-due:{owner}", 0, -1)
        ]:
            turns.take(engine, key)

    def settle(self, *, waits=False):
        """Looks and works until nothing has happened three times over."""
        quiet = 0
        for _ in range(40):
            before = self._state()
            self.look()
            self.work()
            quiet = quiet + 1 if self._state() == before else 0
            if quiet == 3:
                assert waits or self.node.engine.tracking.problems() == []
                return
        raise AssertionError("It never comes to rest.")

    def work(self):
        with mock.patch("superloop.beat.watchdog.poll_due"):
            tick(replace(self.node.engine, send=lambda message: None))
        for run in self.runs:
            if run.reason == Reason.NEEDS:  # no worker is there for the message that wakes it
                run_job(self.node.engine, run.id, self.node.engine.runs.ticket(run.id), bool)
            self.node.work_off(run)

    def _state(self):
        writes = sum(
            request.writes and "git-upload-pack" not in request.path for request, _ in self.relay.seen
        )
        return writes, [(run.id, run.status, run.pull) for run in self.runs]

    @property
    def runs(self):
        return [*only_readable(self.node.engine.runs.newest())][::-1]

    @property
    def pull(self):
        (only,) = self.forge.pulls()
        return only

    def tip(self, branch):
        self.colleague.git("fetch", "--quiet", "--prune")
        return self.colleague.git("rev-parse", f"origin/{branch}")

    def branches(self):
        return {
            line.rpartition("refs/heads/")[2]
            for line in self.colleague.git("ls-remote", "--heads").splitlines()
        }

    def push(self, branch, files):
        self.colleague.git("checkout", "--quiet", "--detach", self.tip(branch))
        commit = self.colleague.commit(files)
        self.colleague.git("push", "--quiet", "origin", f"HEAD:refs/heads/{branch}")
        self.await_head()
        return commit

    def await_head(self):
        """Gitea takes a moment to move a pull request to the commit that was pushed."""

        def is_behind(pull):
            shown = self.colleague.git("ls-remote", "origin", f"refs/pull/{pull['number']}/head")
            return pull["state"] == "open" and self.tip(pull["head"]["ref"]) not in shown

        until(lambda: self.forge.kind == "github" or not any(map(is_behind, self.forge.pulls())))

    def has(self, branch, commit):
        return self.colleague.git("merge-base", self.tip(branch), commit) == commit

    def next_second(self):
        """A forge's times are whole seconds."""
        time.sleep(1.01 - time.time() % 1)
