"""A real Gitea, and one repository of it as people and a CI runner use it."""

import os
import secrets
import socket
import subprocess
from contextlib import suppress

import httpx

from superloop.process import conda
from tests.harness.repo import GIT_ENV
from tests.harness.waiting import until

PASSWORD = "password-of-the-tests"
SETTINGS = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
LOCAL_ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$8
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""
WORKFLOW = "name: CI\non: [push]\njobs:\n  test:\n    runs-on: here\n    steps: [{run: make}]\n"
SUCCESS, FAILURE = 1, 2


class GiteaServer:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        (folder / "app.ini").write_text(SETTINGS.format(folder=folder, port=self.port))
        gitea = [conda.installed("Gitea", "gitea=1.25") / "gitea", "-c", folder / "app.ini"]
        own = {
            "env": {"PATH": GIT_ENV["PATH"], "HOME": str(folder), "USER": os.environ.get("USER", "root")},
            "cwd": folder,
        }
        subprocess.run([*gitea, "migrate"], capture_output=True, check=True, **own)
        admin = "--username", "owner", "--password", PASSWORD, "--email", "owner@example.com", "--admin"
        subprocess.run(
            [*gitea, "admin", "user", "create", *admin, "--must-change-password=false"],
            capture_output=True,
            check=True,
            **own,
        )
        with (folder / "output").open("w") as log:
            self._process = subprocess.Popen([*gitea, "web"], stdout=log, stderr=log, **own)
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{self.port}/api", timeout=60, trust_env=False)
        until(self._answers, (folder / "output").read_text)
        for name in ("bot", "writer", "stranger"):
            account = {"username": name, "email": f"{name}@example.com", "password": PASSWORD}
            self.call("POST", "/admin/users", account | {"must_change_password": False})
        scopes = ["write:repository", "write:issue", "read:user"]
        self.token, self.owners_token = (
            self.call("POST", f"/users/{name}/tokens", {"name": "tests", "scopes": scopes}, by=name)["sha1"]
            for name in ("bot", "owner")
        )

    def _answers(self):
        with suppress(httpx.HTTPError):
            return self.http.get("/healthz").is_success
        return False

    def call(self, method, path, body=None, by="owner"):
        reply = self.http.request(method, f"/v1{path}", json=body, auth=(by, PASSWORD))
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def close(self):
        self.http.close()
        self._process.kill()
        self._process.wait()


class Gitea:
    kind = "gitea"

    def __init__(self, server):
        self._server, self.port, self.token = server, server.port, server.token
        self.token_for_logs = server.owners_token
        self.name = f"owner/app-{secrets.token_hex(3)}"
        server.call(
            "POST",
            "/user/repos",
            {"name": self.name.partition("/")[2], "private": True, "default_branch": "main"},
        )
        for login, permission in {"bot": "write", "writer": "write", "stranger": "read"}.items():
            self._call("PUT", f"/collaborators/{login}", {"permission": permission})
        self.git_url = f"http://owner:{PASSWORD}@127.0.0.1:{self.port}/{self.name}.git"
        self._labels, self._runner, self._tasks = {}, None, {}

    def close(self):
        pass

    def _call(self, method, path, body=None, by="owner"):
        return self._server.call(method, f"/repos/{self.name}{path}", body, by)

    def grant(self, login, permission):
        self._call("PUT", f"/collaborators/{login}", {"permission": permission})

    def copy_to_organisation(self):
        """From now on it is a repository of an organisation, in which the stranger's team may read."""
        name, call = f"org-{secrets.token_hex(3)}", self._server.call
        call("POST", "/orgs", {"username": name})
        call("POST", f"/orgs/{name}/repos", {"name": "app", "private": True, "default_branch": "main"})
        units = dict.fromkeys(["repo.code", "repo.issues", "repo.pulls"], "read")
        readers = {"name": "readers", "permission": "read", "includes_all_repositories": True}
        team = call("POST", f"/orgs/{name}/teams", readers | {"units_map": units})
        call("PUT", f"/teams/{team['id']}/members/stranger")
        self.git_url, self.name = self.git_url.replace(self.name, f"{name}/app"), f"{name}/app"
        self.grant("bot", "write")
        assert "stranger" in [user["login"] for user in self._call("GET", "/assignees")]
        return self.name

    def has_code(self):
        return not self._call("GET", "")["empty"]

    def open_issue(self, title, body, by):
        return self._call("POST", "/issues", {"title": title, "body": body}, by)["number"]

    def label(self, number, name, by, *, on=True):
        """Only a writer may label. So the stranger is one for a moment, like a member who has left."""
        if name not in self._labels:
            self._labels[name] = self._call("POST", "/labels", {"name": name, "color": "#00aabb"})["id"]
        if by == "stranger":
            self._call("PUT", "/collaborators/stranger", {"permission": "write"})
        if on:
            self._call("POST", f"/issues/{number}/labels", {"labels": [self._labels[name]]}, by)
        else:
            self._call("DELETE", f"/issues/{number}/labels/{self._labels[name]}", by=by)
        if by == "stranger":
            self._call("PUT", "/collaborators/stranger", {"permission": "read"})

    def edit_issue(self, number, by, **fields):
        self._call("PATCH", f"/issues/{number}", fields, by)

    def comment(self, number, body, by="bot"):
        self._call("POST", f"/issues/{number}/comments", {"body": body}, by)

    def review(self, number, by, verdict, body, on_line=None):
        events = {"changes": "REQUEST_CHANGES", "approved": "APPROVED", "comment": "COMMENT"}
        comments = [{"path": on_line[0], "body": on_line[1], "new_position": 1}] if on_line else []
        self._call(
            "POST",
            f"/pulls/{number}/reviews",
            {"event": events[verdict], "body": body, "comments": comments},
            by,
        )

    def set_status(self, commit, context, state, description=""):
        self._call(
            "POST", f"/statuses/{commit}", {"context": context, "state": state, "description": description}
        )

    def run_ci(self, commit, passes, log=""):
        """Plays a runner of Actions, for a repository that has WORKFLOW."""
        if not self._runner:
            token = self._call("POST", "/actions/runners/registration-token")["token"]
            self._runner = self._as_runner("Register", name="tests", token=token, labels=["here"])["runner"]

        def fetched():
            if task := self._as_runner("FetchTask").get("task"):
                self._tasks[task["context"]["sha"]] = task["id"]
            return self._tasks.get(commit)

        task = until(fetched, "a job for the commit")
        rows = [{"time": "2026-01-01T00:00:00Z", "content": line} for line in log.splitlines() or [""]]
        self._as_runner("UpdateLog", taskId=task, index=0, rows=rows, noMore=True)
        self._as_runner("UpdateTask", state={"id": task, "result": SUCCESS if passes else FAILURE})

    def _as_runner(self, method, **body):
        login = (
            {"x-runner-uuid": self._runner["uuid"], "x-runner-token": self._runner["token"]}
            if self._runner
            else {}
        )
        reply = self._server.http.post(f"/actions/runner.v1.RunnerService/{method}", json=body, headers=login)
        assert reply.is_success, reply.text
        return reply.json()

    def merge(self, number):
        path = f"/v1/repos/{self.name}/pulls/{number}/merge"
        until(
            lambda: self._server.http.post(path, json={"Do": "merge"}, auth=("owner", PASSWORD)).is_success,
            "the merge",
        )

    def comments(self, number):
        return [
            each["body"]
            for each in self._call("GET", f"/issues/{number}/comments")
            if each["user"]["login"] == "bot"
        ]

    def pulls(self, page=1):
        return self._call("GET", f"/pulls?state=all&sort=oldest&page={page}")
