"""A fake GitHub Enterprise with one repository: its API as the schemas have it, and real git over HTTP."""

import base64
import hashlib
import json
import os
import re
import subprocess
import threading
import time
from datetime import UTC, datetime
from itertools import count
from urllib.parse import parse_qsl, urlsplit

import graphql

from tests.forges import schemas
from tests.forges.relay import Server
from tests.harness.repo import GIT_ENV, Repo

REPO = "/repos/{owner}/{repo}"
PAGE = 3
"""Pages are far shorter than is asked for, so that a client which reads only one is found out."""
ROUTES = {}


def route(method, template, status=200):
    def register(function):
        pattern = re.sub(r"{\w+}", "([^/]+)", template.replace(REPO, "/repos/owner/app"))
        ROUTES[method, pattern] = template, status, function
        return function

    return register


class Refusal(Exception):
    pass


def now():
    return datetime.fromtimestamp(int(time.time()), UTC).isoformat().replace("+00:00", "Z")


def user(login):
    return {"login": login, "type": "User"}


class GitHub:
    """The methods with no route are what people and CI do."""

    kind, name, token = "github", "owner/app", "ghp_0123456789abcdefghijABCDEFGHIJ012345"
    token_for_logs = token

    def __init__(self, folder):
        self._root, self._ids, self._lock = folder, count(1000), threading.RLock()
        self._issues, self._comments, self._reviews, self._jobs, self._statuses = {}, {}, [], [], []
        self.faults, self.refuses_check_runs, self.blob_requests = [], False, []
        self._server, self._blobs = Server(self._answer), Server(self._blob)
        self.port = self._server.server_port
        self.git_url = str(folder / "owner/app.git")
        subprocess.run(["git", "init", "-q", "--bare", "-b", "main", self.git_url], env=GIT_ENV, check=True)
        self._git = Repo.at(self.git_url).git

    def close(self):
        self._server.close()
        self._blobs.close()
        assert self.faults == []

    def _answer(self, request):
        url, given = urlsplit(request.path), request.headers.get("Authorization", "")
        basic = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        if given not in (f"Bearer {self.token}", f"Basic {basic}"):
            return 401, {"WWW-Authenticate": 'Basic realm="GitHub"'}, b'{"message": "Bad credentials"}'
        if not url.path.startswith("/api/"):
            return self._serve_git(request, url)
        try:
            with self._lock:
                return self._serve_api(request, url)
        except Refusal as refusal:
            return refusal.args[0], {}, json.dumps({"message": refusal.args[1]}).encode()
        except Exception as error:
            self.faults.append(f"{request.method} {request.path}: {error!r}"[:1000])
            return 500, {}, b"{}"

    def _serve_git(self, request, url):
        env = GIT_ENV | {
            "GIT_PROJECT_ROOT": str(self._root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "bot",
        }
        env |= {"REQUEST_METHOD": request.method, "PATH_INFO": url.path, "QUERY_STRING": url.query}
        env |= {"CONTENT_TYPE": request.headers.get("Content-Type", "")}
        env |= {"HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", "")}
        output = subprocess.run(
            ["git", "http-backend"], env=env, input=request.body, capture_output=True
        ).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in os.fsdecode(head).split("\r\n"))
        return int(headers.pop("Status", "200")[:3]), headers, body

    def _serve_api(self, request, url):
        body, query = json.loads(request.body or "null"), dict(parse_qsl(url.query))
        if url.path == "/api/graphql":
            return 200, {}, json.dumps(self._graphql(body)).encode()
        path = url.path.removeprefix("/api/v3")
        if path.startswith("/repos/") and not path.startswith("/repos/owner/app"):
            raise Refusal(404, "Not Found")
        ((found, (template, status, function)),) = [
            (match, own)
            for (method, pattern), own in ROUTES.items()
            if method == request.method and (match := re.fullmatch(pattern, path))
        ]
        schemas.check_request(request.method, template, query, body)
        arguments = [int(each) if re.fullmatch(r"\d{1,9}", each) else each for each in found.groups()]
        page, headers = int(query.pop("page", 1)), {}
        query.pop("per_page", None)
        facts = function(self, *arguments, **query, **body or {})
        if status == 302:
            facts, headers = None, {"Location": facts}
        if isinstance(facts, list):
            headers = {"Link": f'<{path}?page={page + 1}>; rel="next"'} if facts[page * PAGE :] else {}
            facts = facts[(page - 1) * PAGE : page * PAGE]
        whole = schemas.reply(request.method, template, status, facts)
        text = b"" if whole is None else json.dumps(whole).encode()
        if (request.method, status) == ("GET", 200):
            headers["ETag"] = f'W/"{hashlib.sha256(text + repr(headers).encode()).hexdigest()}"'
            if request.headers.get("If-None-Match") == headers["ETag"]:
                return 304, headers, b""
        return status, headers, text

    def _graphql(self, body):
        def issue(_, number):
            own = self._issues[number]
            nodes = [{"__typename": "RenamedTitleEvent", "createdAt": each} for each in own["renamed"][-1:]]
            times = {"createdAt": own["created_at"], "lastEditedAt": own["edited_at"]}
            return {"title": own["title"], "body": own["body"], "timelineItems": {"nodes": nodes}, **times}

        def to_draft(_, input):
            self._issues[int(input["pullRequestId"].removeprefix("PR_"))]["draft"] = True
            return {}

        root = {"repository": {"issue": issue}, "convertPullRequestToDraft": to_draft}
        result = graphql.graphql_sync(
            schemas.of_graphql(), body["query"], root, variable_values=body["variables"]
        )
        assert not result.errors
        return {"data": result.data}

    def _blob(self, request):
        self.blob_requests.append(request)
        return 200, {}, next(job["log"] for job in self._jobs if f"/{job['id']}" == request.path).encode()

    def _known(self, number):
        if number not in self._issues:
            raise Refusal(404, "Not Found")
        return self._issues[number]

    @route("GET", "/user")
    def _user(self):
        return {"login": "bot"}

    @route("GET", REPO)
    def _repository(self):
        return {"full_name": self.name, "permissions": {"push": True}}

    @route("GET", REPO + "/collaborators/{username}/permission")
    def _permission(self, login):
        return {"permission": {"owner": "admin", "bot": "write", "writer": "write"}.get(login, "read")}

    @route("GET", REPO + "/issues/{issue_number}")
    def _issue(self, number):
        own = self._known(number)
        facts = {key: own[key] for key in ("title", "body", "state", "updated_at")}
        facts |= {
            "number": number,
            "user": user(own["author"]),
            "labels": [{"name": name} for name in own["labels"]],
        }
        return facts | ({"pull_request": {}} if "head" in own else {})

    @route("GET", REPO + "/issues")
    def _issue_list(self, state, labels):
        return [
            self._issue(n)
            for n, own in self._issues.items()
            if own["state"] == state and labels.lower() in map(str.lower, own["labels"])
        ]

    @route("GET", REPO + "/issues/{issue_number}/events")
    def _events(self, number):
        return self._known(number)["events"]

    @route("GET", REPO + "/issues/{issue_number}/comments")
    def _comment_list(self, number):
        return [facts for on, facts in self._comments.values() if on == number]

    @route("POST", REPO + "/issues/{issue_number}/comments", 201)
    def comment(self, number, body, by="bot"):
        if len(body) > 65536:
            raise Refusal(422, "Body is too long")
        facts = {"id": next(self._ids), "body": body, "user": user(by)}
        self._comments[facts["id"]], self._known(number)["updated_at"] = (number, facts), now()
        return facts

    @route("PATCH", REPO + "/issues/comments/{comment_id}")
    def _edit_comment(self, comment, body):
        self._comments[comment][1]["body"] = body
        return self._comments[comment][1]

    @route("DELETE", REPO + "/issues/comments/{comment_id}", 204)
    def _delete_comment(self, comment):
        del self._comments[comment]

    def _listed_pull(self, number):
        own = self._known(number)
        if own["state"] == "open":
            own["sha"] = self._git("rev-parse", own["head"])
        facts = {key: own[key] for key in ("title", "body", "state", "draft", "merged_at")}
        facts |= {
            "number": number,
            "node_id": f"PR_{number}",
            "html_url": f"http://github.invalid/pull/{number}",
        }
        return facts | {"head": {"ref": own["head"], "sha": own["sha"]}, "base": {"ref": own["base"]}}

    @route("GET", REPO + "/pulls/{pull_number}")
    def _pull(self, number):
        """Like the real one, it does not know at first whether a new commit merges."""
        facts, own = self._listed_pull(number), self._known(number)
        is_known, own["looked_at"] = own.get("looked_at") == own["sha"], own["sha"]
        command = ["git", "-C", self.git_url, "merge-tree", "--write-tree", own["base"], own["sha"]]
        merges = not subprocess.run(command, env=GIT_ENV, capture_output=True).returncode
        return facts | {"mergeable": merges if is_known else None}

    @route("GET", REPO + "/pulls")
    def _pull_list(self, state, head):
        assert state == "all"
        return [
            self._listed_pull(n)
            for n, own in reversed(self._issues.items())
            if f"owner:{own.get('head')}" == head
        ]

    @route("POST", REPO + "/pulls", 201)
    def _open_pull(self, head, base, title, body, draft):
        if any((own.get("head"), own["state"]) == (head, "open") for own in self._issues.values()):
            raise Refusal(422, "A pull request already exists")
        if len(body) > 65536 or len(title) > 256:
            raise Refusal(422, "Body is too long")
        number = self.open_issue(title, body, "bot")
        self._issues[number] |= {"head": head, "base": base, "draft": draft, "merged_at": None}
        return self._pull(number)

    @route("PATCH", REPO + "/pulls/{pull_number}")
    def _edit_pull(self, number, **fields):
        self._known(number).update(fields)
        return self._pull(number)

    @route("GET", REPO + "/pulls/{pull_number}/reviews")
    def _review_list(self, number):
        return [facts for on, facts, _ in self._reviews if on == number]

    @route("GET", REPO + "/pulls/{pull_number}/reviews/{review_id}/comments")
    def _review_comments(self, number, review):
        return next(comments for _, facts, comments in self._reviews if facts["id"] == review)

    def _jobs_of(self, commit):
        keys = "id", "name", "status", "conclusion"
        return [
            {key: job[key] for key in keys}
            for job in {job["name"]: job for job in self._jobs if job["commit"] == commit}.values()
        ]

    @route("GET", REPO + "/commits/{ref}/check-runs")
    def _check_runs(self, commit):
        if self.refuses_check_runs:
            raise Refusal(403, "Resource not accessible by personal access token")
        return {"check_runs": self._jobs_of(commit)}

    @route("GET", REPO + "/actions/runs")
    def _workflow_runs(self, head_sha):
        return {"workflow_runs": [{"id": job["id"]} for job in self._jobs_of(head_sha)[:1]]}

    @route("GET", REPO + "/actions/runs/{run_id}/jobs")
    def _run_jobs(self, run):
        return {"jobs": self._jobs_of(next(job["commit"] for job in self._jobs if job["id"] == run))}

    @route("GET", REPO + "/actions/jobs/{job_id}/logs", 302)
    def _log(self, job):
        return f"{self._blobs.url}/{job}"

    @route("GET", REPO + "/commits/{ref}/status")
    def _status(self, commit):
        latest = {facts["context"]: facts for on, facts in self._statuses if on == commit}
        return {"state": "pending", "statuses": [*latest.values()]}

    def has_code(self):
        return bool(self._git("branch"))

    def open_issue(self, title, body, by):
        with self._lock:
            number = len(self._issues) + 1
            self._issues[number] = {"title": title, "body": body, "author": by, "state": "open", "labels": []}
            self._issues[number] |= {
                "created_at": now(),
                "updated_at": now(),
                "edited_at": None,
                "events": [],
                "renamed": [],
            }
        return number

    def label(self, number, name, by, *, on=True):
        own = self._issues[number]
        event = {"id": next(self._ids), "event": "labeled" if on else "unlabeled", "actor": user(by)}
        own["events"].append(event | {"created_at": now(), "label": {"name": name}})
        own["labels"], own["updated_at"] = [name] * on, now()

    def edit_issue(self, number, by, **fields):
        own = self._issues[number]
        own |= fields | {"updated_at": now()} | ({"edited_at": now()} if "body" in fields else {})
        own["renamed"] += [now()] * ("title" in fields)

    def review(self, number, by, verdict, body, on_line=None):
        states = {"changes": "CHANGES_REQUESTED", "approved": "APPROVED", "comment": "COMMENTED"}
        facts = {"id": next(self._ids), "user": user(by), "body": body, "state": states[verdict]}
        remark = on_line and {
            "id": next(self._ids),
            "user": user(by),
            "path": on_line[0],
            "body": on_line[1],
            "diff_hunk": "@@ -0,0 +1 @@\n+one",
        }
        self._reviews.append((number, facts, [remark] if remark else []))

    def set_status(self, commit, context, state, description=""):
        self._statuses.append((commit, {"context": context, "state": state, "description": description}))

    def run_ci(self, commit, passes, log=""):
        job = {"id": next(self._ids), "commit": commit, "name": "test", "status": "completed"}
        lines = "".join(
            f"2026-01-01T00:00:00.0000000Z {line}\n"
            for line in [*log.splitlines(), "Post job cleanup.", "Tidy"]
        )
        self._jobs.append(job | {"conclusion": "success" if passes else "failure", "log": lines})
        if not passes:  # as a matrix does with its other jobs
            self._jobs.append(job | {"id": next(self._ids), "name": "other", "conclusion": "cancelled"})

    def merge(self, number):
        own = self._issues[number]
        tree = self._git("merge-tree", "--write-tree", own["base"], own["head"])
        commit = self._git("commit-tree", tree, "-p", own["base"], "-p", own["head"], "-m", "Merge")
        self._git("update-ref", f"refs/heads/{own['base']}", commit)
        own |= {"state": "closed", "merged_at": now()}

    def comments(self, number):
        return [facts["body"] for facts in self._comment_list(number) if facts["user"]["login"] == "bot"]

    def pulls(self):
        with self._lock:
            return [self._listed_pull(n) for n, own in self._issues.items() if "head" in own]
