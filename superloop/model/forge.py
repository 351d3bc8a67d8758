"""Defines what a forge (GitHub, Gitea or Forgejo) tells of its issues and pull requests."""

import hashlib
from dataclasses import dataclass
from typing import Literal

from superloop.model.errors import Problem
from superloop.model.stored import StoredValue

PullState = Literal["open", "merged", "closed"]


class ForgeFailed(Problem):
    """A request to a forge has failed. Whatever needed it waits, and is tried again."""

    def __init__(self, message: str, status: int = 0, retry_in: float | None = None) -> None:
        """`retry_in` is set if the forge will take no request at all for that many seconds."""
        super().__init__(message)
        self.status, self.retry_in = status, retry_in

    @property
    def may_pass(self) -> bool:
        """True for an outage, a rate limit or a bad token, and False if the request itself is refused."""
        return bool(self.retry_in) or self.status in (0, 401) or self.status >= 500


class Repository(StoredValue, frozen=True):
    site: str
    """The forge's URL, such as https://github.com."""
    name: str
    """The owner and the repository, with a slash between."""

    @property
    def url(self) -> str:
        return f"{self.site}/{self.name}"

    @property
    def clone_url(self) -> str:
        return f"{self.url}.git"


@dataclass(frozen=True)
class IssueText:
    title: str
    body: str
    changed_at: float
    """The text has not changed after this second."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(ascii((self.title, self.body)).encode()).hexdigest()


@dataclass(frozen=True)
class Issue:
    number: int
    is_open: bool
    labels: frozenset[str]
    """The names of its labels, in lower case."""
    author: str
    updated_at: str
    text: IssueText
    """Its `changed_at` is the time of any change to the issue."""


@dataclass(frozen=True)
class Labelling:
    id: int
    actor: str
    time: float


@dataclass(frozen=True)
class Comment:
    id: int
    author: str
    body: str
    place: str = ""
    """The file and the line that a comment in a review is about."""


@dataclass(frozen=True)
class Review:
    id: int
    author: str
    body: str
    verdict: Literal["changes", "approved", "comment"]


@dataclass(frozen=True)
class RemotePull:
    number: int
    url: str
    state: PullState
    is_draft: bool
    head: str
    base: str
    may_conflict: bool
    """False only if the forge knows that it merges cleanly."""


@dataclass(frozen=True)
class Check:
    name: str
    state: Literal["pending", "passed", "failed", "stopped"]
    """It has stopped if it ended with no verdict, as the other jobs of a matrix do when one fails."""
    summary: str = ""
    job: int | None = None
    """The job that has a log, if it is known."""
