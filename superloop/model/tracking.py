"""Defines the records with which beat looks after watches, issues and pull requests."""

from typing import Literal, Self

from superloop.model.forge import IssueText, PullState, Repository
from superloop.model.stored import Stored, StoredValue
from superloop.model.template import Template


class IssueLink(StoredValue, frozen=True):
    """The issue that a run's goal comes from."""

    repository: Repository
    number: int

    @property
    def url(self) -> str:
        return f"{self.repository.url}/issues/{self.number}"

    @property
    def key(self) -> str:
        return f"issue:{self.url.lower()}"


class PullRequest(StoredValue, frozen=True):
    """What is shown of a lineage's pull request."""

    state: PullState | Literal["pending", "none"] = "pending"
    """It is pending until it is opened, and none if the run left nothing to open one for."""
    url: str | None = None
    number: int | None = None
    branch: str | None = None
    draft: bool = False
    ci: Literal["pending", "passed", "failed", "none"] | None = None
    rounds: int = 0
    run: str | None = None
    """The latest run whose work it has."""
    detail: str | None = None
    """What it waits for, or why superloop has stopped."""

    @property
    def is_over(self) -> bool:
        return self.state in ("merged", "closed")


class Tracked(Stored):
    key: str
    repository: Repository
    node: str | None = None
    """The node whose beat must see to it, or None if any may."""
    problem: str | None = None
    failures: int = 0


class Watch(Tracked):
    name: str
    label: str
    every: float
    template: Template
    texts_until: str = ""
    """On a forge that records no edits, the issues' texts have been noted up to this time of change."""


class SeenText(StoredValue, frozen=True):
    """What an issue said, on a forge that records no edits."""

    digest: str
    since: float
    """It said so in this second already, by the forge's clock."""

    @classmethod
    def of(cls, text: IssueText) -> Self:
        return cls(digest=text.digest, since=text.changed_at)


class Ticket(Tracked):
    """An issue that has had the label, or that a run was started from."""

    number: int
    watch: str | None = None
    label: str | None = None
    every: float
    updated_at: str = ""
    """The issue's own time of change, when its labelling was last looked at."""
    labelling: int | None = None
    run: str | None = None
    goal: str | None = None
    """This is stored, with the id in `run`, before that run is. So the run is made once."""
    refusal: str | None = None
    nonce: str
    comment: int | None = None
    text: str = ""
    question: str | None = None
    """The version of the run whose question the comment shows."""
    heard: int = 0
    """The newest comment that cannot be an answer to that question."""

    @property
    def link(self) -> IssueLink:
        return IssueLink(repository=self.repository, number=self.number)


class NextRound(StoredValue, frozen=True):
    """This is stored before its run is, so that the run is made once."""

    run: str
    feedback: str | None
    """What a revision is to do, or None for an update."""


class Pull(Tracked):
    run: str
    """A run of the lineage, from which the newest is found."""
    shown: PullRequest = PullRequest()
    base: str | None = None
    """The base branch as superloop last set it. A person's own choice is left alone."""
    nonce: str
    head: str | None = None
    head_since: float = 0
    next_round: NextRound | None = None
    passed_over: str | None = None
    """A completed run that could not be pushed without dropping somebody's commits."""
    round_head: str | None = None
    """The commit that the latest round began from."""
    handled: list[str] = []
    """The reviews, comments, failures and conflicts that have been acted on or passed over."""
    said: list[str] = []
    """The topics of the comments that have been posted."""
    compared: str = ""
    """The two commits that were last found not to conflict."""
