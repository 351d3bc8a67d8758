"""Speaks to Gitea, and to Forgejo, which has the same API."""

from itertools import islice
from typing import Any
from urllib.parse import quote

from superloop.forges.forge import GONE, Forge, is_forbidden, login_of, seconds_of
from superloop.model.forge import Check, ForgeFailed, IssueText, Labelling, RemotePull

DRAFT = "WIP: "
MOST_RECENT = 200
ADDED = "1"
"""The body of a label's event is this if it was added, and empty if it was removed."""


class Gitea(Forge):
    PAGE = {"limit": 50}
    RECORDS_EDITS = False

    @staticmethod
    def api_of(site: str) -> str:
        return f"{site}/api/v1"

    def can_write(self, login: str) -> bool:
        """Only an administrator may ask for another's permission.

        In a person's repository, those who can be assigned are the writers. In an organisation's, readers
        can be assigned too.
        """
        if not login:
            return False
        try:
            found = self._http.get(f"{self._path}/collaborators/{quote(login)}/permission")
            return found["permission"] in ("owner", "admin", "write")
        except ForgeFailed as error:
            if error.status in GONE:
                return False
            if not is_forbidden(error):
                raise
        if self._is_of_organisation():
            raise ForgeFailed(
                f"Gitea tells only an administrator of {self.repository.url} who may write to it. "
                "Make the token's owner one."
            )
        return any(user["login"] == login for user in self._http.get(f"{self._path}/assignees"))

    def _is_of_organisation(self) -> bool:
        """Only an organisation's repository has teams, and another answers 405."""
        try:
            self._http.get(f"{self._path}/teams")
        except ForgeFailed as error:
            if error.status != 405:
                raise
            return False
        return True

    def labelling(self, number: int, label: str) -> Labelling | None:
        events = (each for each in self._all(f"/issues/{number}/timeline") if each["type"] == "label")
        own = [
            each
            for each in events
            if each["body"] == ADDED and (each["label"] or {}).get("name", "").lower() == label.lower()
        ]
        if not own:
            return None
        return Labelling(own[-1]["id"], login_of(own[-1]["user"]), seconds_of(own[-1]["created_at"]))

    def text(self, number: int) -> IssueText:
        """Gitea's timeline shows no edit, so any change to the issue counts as one."""
        found = self._http.get(f"{self._path}/issues/{number}")
        return IssueText(found["title"], found["body"], seconds_of(found["updated_at"]))

    def pull_of(self, branch: str) -> RemotePull | None:
        """Gitea cannot filter by branch, and the one that is looked for has only just been opened."""
        recent = islice(self._all("/pulls", state="all"), MOST_RECENT)
        own = (
            each
            for each in recent
            if each["head"]["label"] == branch and each["head"]["repo_id"] == each["base"]["repo_id"]
        )
        return next(map(self._pull, own), None)

    def open_pull(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> RemotePull:
        fields = {"head": branch, "base": base, "title": DRAFT * draft + title, "body": body}
        return self._pull(self._http.write("POST", f"{self._path}/pulls", fields))

    def make_draft(self, number: int) -> None:
        self.edit_pull(
            number, title=DRAFT + self._http.get(f"{self._path}/pulls/{number}")["title"].removeprefix(DRAFT)
        )

    def checks(self, commit: str) -> list[Check]:
        return self._statuses(commit)

    def log(self, commit: str, check: Check) -> str:
        """A job's status is named "workflow / job (event)". Only the repository's owners may list jobs."""
        try:
            for job in islice(self._all("/actions/jobs", "jobs", status="failure"), MOST_RECENT * 5):
                if job["head_sha"] == commit and f" / {job['name']} (" in check.name:
                    return self._http.log(f"{self._path}/actions/jobs/{job['id']}/logs")
        except ForgeFailed as error:
            if error.may_pass:
                raise
        return ""

    def _place(self, comment: dict[str, Any]) -> str:
        if comment["position"]:
            return f"{comment['path']}, line {comment['position']}"
        return f"{comment['path']}, the removed line {comment['original_position']}"
