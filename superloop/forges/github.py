"""Speaks to github.com and to GitHub Enterprise."""

from typing import Any
from urllib.parse import quote, urlsplit

from superloop.forges.forge import GONE, Forge, is_forbidden, login_of, seconds_of
from superloop.model.forge import Check, ForgeFailed, IssueText, Labelling, RemotePull

# REST tells no time for an edit of an issue's body.
TEXT = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) {
    title body lastEditedAt
    timelineItems(last: 1, itemTypes: [RENAMED_TITLE_EVENT]) {
      nodes { ... on RenamedTitleEvent { createdAt } }
    }
  } }
}"""
TO_DRAFT = (
    "mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }"
)
CONCLUSIONS: dict[str | None, Any] = {
    None: "pending",
    **dict.fromkeys(["failure", "timed_out", "startup_failure"], "failed"),
    **dict.fromkeys(["success", "neutral", "skipped"], "passed"),
}
"""Any other end, such as a cancelled job or one that waits for approval, is not the work's fault."""


class GitHub(Forge):
    WRITE_SPACING = 1
    PAGE = {"per_page": 100}
    RECORDS_EDITS = True

    @staticmethod
    def api_of(site: str) -> str:
        host = urlsplit(site).hostname or ""
        return (
            f"https://api.{host}" if host == "github.com" or host.endswith(".ghe.com") else f"{site}/api/v3"
        )

    def may_push(self) -> bool:
        """An app's token is told that it may not, whatever its rights."""
        return self._http.has_token_of_app or super().may_push()

    def can_write(self, login: str) -> bool:
        """`author_association` will not do, because it hides private members."""
        if not login:
            return False
        try:
            found = self._http.get(f"{self._path}/collaborators/{quote(login)}/permission")
        except ForgeFailed as error:
            if error.status not in GONE:
                raise
            return False
        return found["permission"] in ("admin", "write")

    def labelling(self, number: int, label: str) -> Labelling | None:
        events = self._all(f"/issues/{number}/events")
        own = [
            each
            for each in events
            if each["event"] == "labeled" and each["label"]["name"].lower() == label.lower()
        ]
        if not own:
            return None
        return Labelling(own[-1]["id"], login_of(own[-1]["actor"]), seconds_of(own[-1]["created_at"]))

    def text(self, number: int) -> IssueText:
        owner, name = self.repository.name.split("/")
        variables = {"owner": owner, "name": name, "number": number}
        reply = self._http.query(self._graphql, {"query": TEXT, "variables": variables})
        found = _data(reply)["repository"]["issue"]
        times = [
            found["lastEditedAt"],
            *(each["createdAt"] for each in found["timelineItems"]["nodes"]),
        ]
        return IssueText(found["title"], found["body"], max(map(seconds_of, filter(None, times)), default=0))

    def pull_of(self, branch: str) -> RemotePull | None:
        head = f"{self.repository.name.partition('/')[0]}:{branch}"
        return next(map(self._pull, self._all("/pulls", state="all", head=head)), None)

    def open_pull(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> RemotePull:
        fields = {"head": branch, "base": base, "title": title, "body": body, "draft": draft}
        return self._pull(self._http.write("POST", f"{self._path}/pulls", fields))

    def make_draft(self, number: int) -> None:
        variables = {"id": self._http.get(f"{self._path}/pulls/{number}")["node_id"]}
        _data(self._http.write("POST", self._graphql, {"query": TO_DRAFT, "variables": variables}))

    def checks(self, commit: str) -> list[Check]:
        """A fine-grained token may be refused the check runs, and still see the jobs of Actions."""
        try:
            jobs = [*self._all(f"/commits/{commit}/check-runs", "check_runs")]
        except ForgeFailed as error:
            if not is_forbidden(error):
                raise
            runs = self._all("/actions/runs", "workflow_runs", head_sha=commit)
            jobs = [job for run in runs for job in self._all(f"/actions/runs/{run['id']}/jobs", "jobs")]
        return [*map(_check, jobs), *self._statuses(commit)]

    def log(self, commit: str, check: Check) -> str:
        """A job of Actions has the id of its check run."""
        return self._http.log(f"{self._path}/actions/jobs/{check.job}/logs") if check.job else ""

    def _place(self, comment: dict[str, Any]) -> str:
        """`position` counts the diff's lines, and `line` is often missing. So the line is quoted."""
        if not comment["diff_hunk"]:
            return str(comment["path"])
        return f"{comment['path']}, at `{comment['diff_hunk'].splitlines()[-1][1:].strip()}`"

    @property
    def _graphql(self) -> str:
        return f"{self._http.api.removesuffix('/v3')}/graphql"


def _check(job: dict[str, Any]) -> Check:
    output = job.get("output") or {}
    summary = "\n".join(filter(None, (output.get(key) for key in ("title", "summary", "text"))))
    return Check(job["name"], CONCLUSIONS.get(job["conclusion"], "stopped"), summary, job["id"])


def _data(reply: dict[str, Any]) -> Any:
    if errors := reply.get("errors"):
        raise ForgeFailed(f"GitHub's GraphQL API says: {errors[0]['message'][:300]}")
    return reply["data"]
