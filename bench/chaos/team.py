"""The people around the nodes: they label issues on a real Gitea, merge through the API, and push to main."""

import http.client
import json
import time
from contextlib import closing, suppress

from bench.chaos.stories import ISSUE, MERGED
from superloop.config.load import node_config
from superloop.services.dashboard import Dashboard
from tests.forges.gitea import Gitea, GiteaServer
from tests.forges.relay import Relay
from tests.harness.repo import Repo
from tests.harness.waiting import until

CONFIG = 'forge-poll = 5\n[forges.ours]\nkind = "gitea"\nurl = "{url}"\ntoken-env = "OUR_FORGE"'
STALL_SECONDS = 2
"""The runs' `git-stall`."""


class Tracker:
    """superloop reaches the forge, and its git, through a relay that can stall and lose replies."""

    def __init__(self, folder, source, cleanup):
        folder.mkdir()
        self.forge = Gitea(cleanup.enter_context(closing(GiteaServer(folder))))
        self.relay = cleanup.enter_context(closing(Relay(self.forge.port)))
        self.stalled_until, self.replies_to_lose, self.issues = 0, 0, {}
        self.relay.instead, self.relay.loses = self._stall, self._loses
        source.git("push", "--quiet", self.forge.git_url, "main")
        until(self.forge.has_code)
        self.config = CONFIG.format(url=self.relay.url)

    def watch(self, node, ledger):
        options = ISSUE.options(ledger, "-")
        words = (
            "--adapter-command",
            options["adapter_command"],
            "--check",
            options["check"],
            "--max-calls",
            1000,
        )
        patient = {"SUPERLOOP_GIT_STALL": f"{STALL_SECONDS}", "SUPERLOOP_REVIVE_AFTER": ",".join("1" * 100)}
        place = f"{self.relay.url}/{self.forge.name}"
        own = "--label", "superloop", "--every", "1s", "--no-sandbox", "--no-audit"
        node.cli("watch", "add", "night", place, *own, *words, env=patient)

    def label(self, number):
        self.issues[number] = self.forge.open_issue(f"Write note {number}", "Please.", "writer")
        self.forge.label(self.issues[number], "superloop", "writer")

    def pulls_for(self, number):
        pulls, page = [], 0
        while more := self.forge.pulls(page := page + 1):
            pulls += more
        return [pull for pull in pulls if f"Closes #{self.issues[number]}." in pull["body"]]

    def _stall(self, request):
        time.sleep(max(0, self.stalled_until - time.monotonic()))

    def _loses(self, request):
        is_lost = request.writes and "upload-pack" not in request.path and self.replies_to_lose > 0
        self.replies_to_lose -= is_lost
        return is_lost


class Mainline:
    """A bare repository. As by a careless script, each request is made until it has had two answers."""

    def __init__(self, folder, source, ledger):
        self.path, self._ledger, self.pushed, self._operations = folder / "main.git", ledger, [], {}
        source.git("clone", "--quiet", "--bare", ".", self.path)
        self._colleague = Repo.at(self.path).clone(folder / "colleague")
        self._answered, self._next_push = {}, 0

    def submit(self, node, number):
        """Returns the run's id, once it has had two answers."""
        options = MERGED.options(self._ledger, number) | {"target": f"file://{self.path}"}
        body, key = (
            {"goal": f"Write note {number}", "options": options},
            {"Idempotency-Key": f"note-{number}"},
        )
        if run := _ask(node, "POST", "/runs", body, key):
            self._answered[number] = [*self._answered.get(number, []), run["id"]]
        return self._answered[number][0] if len(self._answered.get(number, [])) > 1 else None

    def merge(self, node, run_id):
        """Returns True once two merges have succeeded. One that finds that main has moved is tried again."""
        self._push()
        if not (known := self._operations.get(run_id)):
            self._operations[run_id] = _ask(node, "POST", f"/runs/{run_id}/merge", {"squash": True})
        elif (now := _ask(node, "GET", f"/operations/{known['id']}")) and now["status"] in ("done", "failed"):
            self._answered[run_id] = [*self._answered.get(run_id, []), now["status"]]
            del self._operations[run_id]
        return self._answered.get(run_id, []).count("done") > 1

    def _push(self):
        if time.monotonic() < self._next_push:
            return
        self._next_push, repo = time.monotonic() + 6, self._colleague
        repo.git("fetch", "--quiet")
        repo.git("reset", "--quiet", "--hard", "origin/main")
        commit = repo.commit({"news": f"{len(self.pushed)}\n"})
        with suppress(AssertionError):  # a merge came first
            repo.git("push", "--quiet")
            self.pushed.append(commit)


def _ask(node, method, path, body=None, headers=None):
    """Returns the answer, or None if there is none or it is a refusal."""
    dashboard = Dashboard(node.home, node_config(node.home))
    if not (dashboard.is_served and dashboard.own_url):
        return None
    own = {"Authorization": f"Bearer {dashboard.tokens()[0]}", "Content-Type": "application/json"}
    connection = http.client.HTTPConnection(dashboard.own_url.removeprefix("http://"), timeout=3)
    with closing(connection), suppress(OSError, http.client.HTTPException):
        connection.request(method, f"/api/v1{path}", body and json.dumps(body), own | (headers or {}))
        reply = connection.getresponse()
        return json.load(reply) if reply.status < 300 else None
    return None
