"""Defines what ties a child run to the run whose workflow started it."""

from superloop.model.status import Evidence, Status
from superloop.model.stored import StoredValue

MOST_DEPTH = 3
"""A run that a person started may have children, grandchildren and great-grandchildren."""
MOST_CHILDREN = 50
MOST_CANDIDATES = 10


class Parentage(StoredValue, frozen=True):
    ancestors: list[str]
    """The run that a person started comes first, and the parent last."""
    step: str
    """The parent's step that started the child."""
    is_candidate: bool = False
    """True if the child has its parent's goal and checks, and is measured from its parent's base."""
    batch: str | None = None
    """The batch whose budget the child spends. It is no member of it."""
    is_for_forge: bool = False


class Child(StoredValue, frozen=True):
    """A run that a workflow has started, as it stood at the step that returned this."""

    name: str
    """The name of the step that started it."""
    id: str
    status: Status = Status.PENDING
    evidence: Evidence | None = None
    answer: str = ""
    detail: str = ""
    """Why it did not complete."""
    changed_tests: list[str] = []
    checks: list[str] = []
    """The checks that its agents proposed."""
    suites: list[str] = []
    """The project's own tests, if its agents named them."""

    @property
    def completed(self) -> bool:
        return self.status is Status.COMPLETED


class Merged(StoredValue, frozen=True):
    """The result of a step that merges a child's work."""

    ours: str
    theirs: str
    files: list[str]
    """The files that conflict."""


class Conflict(StoredValue, frozen=True):
    """The run's commit is a merge of a child's work that has not been resolved yet."""

    parents: list[str]
    files: list[str]
