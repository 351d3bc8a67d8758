"""Judges one attempt at a repair from its test results and its review. It does no I/O."""

import posixpath
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from superloop.workflow import CheckReport
from superloop.workflow.unstable import SAYS_CHECK, TESTS, listing, matches
from superloop.workflows.diagnose import markdown
from superloop.workflows.diagnose.answers import A_COMMAND, Repair, RepairReview

DOCUMENTS = (".md", ".markdown", ".rst", ".adoc", ".org")
"""`.txt` is left out, since `requirements.txt` and `CMakeLists.txt` change what a project does."""


class Files(BaseModel, frozen=True):
    """The source files that a repair touched. The diagnosis's own record is not among them."""

    changed: list[str]
    added: list[str]
    tests: list[str]
    """The answer's `test_files` that really exist in the source."""


def named(files: list[str]) -> set[str]:
    return {posixpath.normpath(file) for file in files}


def without_fix(repair: Repair, files: Files) -> list[str]:
    """Lists the changed files that are not the fix, to lay over the old source.

    A new test never counts as the fix, or it would fail merely by being absent.
    """

    def is_test(file: str) -> bool:
        runs_it = file in repair.regression and SAYS_CHECK.search(posixpath.basename(file))
        return file in files.tests or matches(file, TESTS) or bool(runs_it)

    fix = named(repair.fix_files) - {file for file in files.added if is_test(file)}
    return [file for file in files.changed if file not in fix]


def flaw_in(repair: Repair, files: Files) -> str:
    if not repair.regression or not files.tests:
        return (
            "It needs a `regression` command, and `test_files` that are in the project, outside the record."
        )
    if without_fix(repair, files) == files.changed:
        return "`fix_files` names no changed file other than the test, so there is no fix to prove."
    return ""


def flaw_in_remedy(files: Files) -> str:
    """Says why a change cannot go without a regression test, even though its problem is untestable."""
    if others := [file for file in files.changed if not file.lower().endswith(DOCUMENTS)]:
        return (
            f"Without a regression test, only documents may change ({', '.join(DOCUMENTS)}). "
            f"Add a test, or put back {listing(others)}."
        )
    return "" if files.changed else "Nothing was changed. Write the remedy into a document of the project."


def flaw_before(before: CheckReport) -> str:
    if before.passed:
        return "The regression test passes without the fix, so it proves nothing."
    if before.results[0].missing:
        return f"Without the fix `regression` cannot run at all, which proves nothing. {A_COMMAND}"
    return ""


@dataclass(frozen=True)
class Trial:
    repair: Repair
    changed: list[str]
    flaw: str = ""
    """The reason why the repair's test proves nothing, if there is one."""
    before: CheckReport | None = None
    after: CheckReport | None = None
    suite: CheckReport | None = None
    success: CheckReport | None = None
    """The last of four reports. Each is run only if all before it went well."""
    must_pass: frozenset[str] = frozenset()
    """The commands of the success criterion that passed before this repair."""

    @property
    def broke(self) -> list[str]:
        """Lists the commands that passed before the repair, and fail now."""
        earlier = [r for r in self.after.failed if r.command != self.repair.regression] if self.after else []
        checks = [r for r in self.success.failed if r.command in self.must_pass] if self.success else []
        return [result.summary for result in [*earlier, *(self.suite.failed if self.suite else []), *checks]]

    @property
    def failure(self) -> str:
        """Says why the fix itself does not hold, or returns an empty string."""
        if self.broke:
            return f"The fix breaks something that worked: {'; '.join(self.broke)}."
        for report in (self.after, self.suite):
            if report and not report.passed:
                return "The fix does not hold. " + report.complaint.partition("\n")[0]
        return ""

    @property
    def refuted(self) -> str:
        """Says why the repair cannot be approved, or returns an empty string."""
        return self.flaw or self.failure

    @property
    def verified(self) -> bool:
        return self.success is not None and self.success.passed

    @property
    def runs(self) -> dict[str, str]:
        reports = {
            "The regression test without the fix": self.before,
            "The regression tests with the fix": self.after,
            "The project's suite": self.suite,
            "The success criterion": self.success,
        }
        return {title: markdown.ran(report) for title, report in reports.items()}

    def judged(self, review: RepairReview) -> Literal["approve", "rework", "reject"]:
        """Returns the decision. The reviewer can refuse what the engine accepts, but not the reverse."""
        if self.flaw:
            return "rework"
        return "reject" if self.failure and review.decision == "approve" else review.decision


@dataclass(frozen=True)
class Reviewed:
    trial: Trial
    review: RepairReview

    @property
    def decision(self) -> str:
        return self.trial.judged(self.review)

    @property
    def issues(self) -> list[str]:
        found = self.trial.refuted
        return [*([f"superloop: {found}"] if found else []), *self.review.issues]

    @property
    def solves(self) -> bool:
        return self.trial.verified and self.review.solves_symptom
