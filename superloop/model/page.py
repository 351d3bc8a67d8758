"""Defines what `superloop browse` saw of a web page, and which of its errors are new."""

import re
from collections.abc import Sequence
from typing import Self

from superloop.model.stored import StoredValue

BROWSE = re.compile(r"(?<![\w-])superloop +browse\b")
"""Finds the command in a check's text."""
UNSTABLE = re.compile(r"\?\S*|\b[\w-]*\d{4}[\w-]*|-(?![a-z-]{8})[\w-]{8}(?=\.\w)")
"""The parts of an error that differ between two runs or builds: queries, times, ids and hashes."""


class PageStep(StoredValue, frozen=True):
    step: str
    fault: str | None = None


class Visit(StoredValue, frozen=True):
    """One visit to a page. It ends at the first step that fails."""

    url: str
    steps: list[PageStep]
    errors: list[str] = []
    """The console errors, uncaught exceptions and failed requests."""
    new_errors: list[str] = []
    """The errors that the same check did not meet before the work."""
    screenshot: str = ""

    def compared_with(self, before: Sequence["Visit"]) -> Self:
        known = {UNSTABLE.sub("", error) for visit in before for error in visit.errors}
        new = [error for error in self.errors if UNSTABLE.sub("", error) not in known]
        return self.model_copy(update={"new_errors": new})
