"""Defines `Forge`: one repository of a forge. It holds the requests that GitHub and Gitea have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime
from typing import Any, ClassVar

from superloop.forges.http import Http
from superloop.model.forge import (
    Check,
    Comment,
    ForgeFailed,
    Issue,
    IssueText,
    Labelling,
    RemotePull,
    Repository,
    Review,
)

GONE = (404, 410)
VERDICTS: dict[str, Any] = {
    "CHANGES_REQUESTED": "changes",
    "REQUEST_CHANGES": "changes",
    "APPROVED": "approved",
    "COMMENTED": "comment",
    "COMMENT": "comment",
}
STATUSES: dict[str, Any] = {"pending": "pending", "failure": "failed", "error": "failed"}


def seconds_of(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def login_of(user: dict[str, Any] | None) -> str:
    """Returns a person's login, or nothing for a deleted account or a bot."""
    return user["login"] if user and user.get("type") != "Bot" else ""


def is_forbidden(error: ForgeFailed) -> bool:
    """Returns True if the token lacks a right. A rate limit may be a 403 too."""
    return error.status == 403 and not error.retry_in


class Forge(ABC):
    WRITE_SPACING: ClassVar[float] = 0
    PAGE: ClassVar[dict[str, int]]
    RECORDS_EDITS: ClassVar[bool]
    """If true, `text` has the time of the last edit, and otherwise that of any change, such as a label."""

    def __init__(self, http: Http, repository: Repository) -> None:
        self._http, self.repository, self._path = http, repository, f"/repos/{repository.name}"

    @staticmethod
    @abstractmethod
    def api_of(site: str) -> str: ...

    @abstractmethod
    def can_write(self, login: str) -> bool: ...

    @abstractmethod
    def labelling(self, number: int, label: str) -> Labelling | None:
        """Returns the latest time that the issue was given the label."""

    @abstractmethod
    def text(self, number: int) -> IssueText: ...

    @abstractmethod
    def pull_of(self, branch: str) -> RemotePull | None:
        """Returns the newest pull request from a branch of this repository, whether or not it is open."""

    @abstractmethod
    def open_pull(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> RemotePull: ...

    @abstractmethod
    def make_draft(self, number: int) -> None: ...

    @abstractmethod
    def checks(self, commit: str) -> list[Check]: ...

    @abstractmethod
    def log(self, commit: str, check: Check) -> str: ...

    def require_login(self) -> None:
        """Raises if the token is bad. A good one may lack the right to ask who owns it."""
        try:
            self._http.get("/user")
        except ForgeFailed as error:
            if not is_forbidden(error):
                raise

    def may_push(self) -> bool:
        return bool((self._http.get(self._path).get("permissions") or {}).get("push", True))

    def labelled(self, label: str) -> list[Issue]:
        """Lists the open issues with a label. Forges add pull requests, and Gitea ignores unknown labels."""
        found = self._all("/issues", state="open", labels=label)
        issues = [_issue(each) for each in found if not each.get("pull_request")]
        return sorted((each for each in issues if label.lower() in each.labels), key=lambda each: each.number)

    def changed_since(self, time: str) -> list[Issue]:
        """Lists the open issues that changed at or after an issue's `updated_at`; with none, all of them."""
        since = {"since": time} if time else {}
        found = self._all("/issues", None, state="open", **since)
        return [_issue(each) for each in found if not each.get("pull_request")]

    def issue(self, number: int) -> Issue | None:
        """Returns None if there is none, and raises if the token gets that 404 for the repository too."""
        try:
            found = self._http.get(f"{self._path}/issues/{number}")
        except ForgeFailed as error:
            if error.status not in GONE:
                raise
            self._http.get(self._path)
            return None
        return None if found.get("pull_request") else _issue(found)

    def comments(self, number: int) -> list[Comment]:
        return [
            Comment(each["id"], login_of(each["user"]), each["body"] or "")
            for each in self._all(f"/issues/{number}/comments")
        ]

    def add_comment(self, number: int, body: str) -> int:
        return int(self._http.write("POST", f"{self._path}/issues/{number}/comments", {"body": body})["id"])

    def edit_comment(self, comment: int, body: str) -> None:
        self._http.write("PATCH", f"{self._path}/issues/comments/{comment}", {"body": body})

    def delete_comment(self, comment: int) -> None:
        self._http.write("DELETE", f"{self._path}/issues/comments/{comment}")

    def pull(self, number: int) -> RemotePull:
        return self._pull(self._http.get(f"{self._path}/pulls/{number}"))

    def edit_pull(self, number: int, **fields: str) -> None:
        """Sets `body`, `base` or `title`."""
        self._http.write("PATCH", f"{self._path}/pulls/{number}", fields)

    def reviews(self, number: int) -> list[Review]:
        """Lists the reviews that have been submitted, and not dismissed."""
        found = [
            each
            for each in self._all(f"/pulls/{number}/reviews")
            if each["state"] in VERDICTS and not each.get("dismissed")
        ]
        return [
            Review(each["id"], login_of(each["user"]), each["body"] or "", VERDICTS[each["state"]])
            for each in found
        ]

    def review_comments(self, number: int, review: int) -> list[Comment]:
        return [
            Comment(each["id"], login_of(each["user"]), each["body"], self._place(each))
            for each in self._all(f"/pulls/{number}/reviews/{review}/comments")
            if not each.get("resolver")
        ]

    @abstractmethod
    def _place(self, comment: dict[str, Any]) -> str: ...

    def _statuses(self, commit: str) -> list[Check]:
        found = self._all(f"/commits/{commit}/status", "statuses")
        return [
            Check(
                each["context"],
                STATUSES.get(each.get("state") or each["status"], "passed"),
                " ".join(filter(None, [each["description"], each["target_url"]])),
            )
            for each in found
        ]

    def _all(self, path: str, key: str | None = None, **query: str | int) -> Iterator[Any]:
        return self._http.pages(self._path + path, key, **query, **self.PAGE)

    @staticmethod
    def _pull(found: dict[str, Any]) -> RemotePull:
        return RemotePull(
            number=found["number"],
            url=found["html_url"],
            state="merged" if found.get("merged_at") else found["state"],
            is_draft=bool(found.get("draft")),
            head=found["head"]["sha"],
            base=found["base"]["ref"],
            may_conflict=not found.get("mergeable"),
        )


def _issue(found: dict[str, Any]) -> Issue:
    labels = frozenset(label["name"].lower() for label in found["labels"] or [])
    author, updated_at = login_of(found["user"]), found["updated_at"]
    text = IssueText(found["title"], found.get("body") or "", seconds_of(updated_at))
    return Issue(found["number"], found["state"] == "open", labels, author, updated_at, text)
