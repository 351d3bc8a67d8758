"""Defines the results of checks, the shell commands that tell whether a run's work is done."""

from typing import Self

from superloop.model.comparison import FAILING, LOST, Change, Comparison
from superloop.model.page import Visit
from superloop.model.stored import StoredValue
from superloop.model.suite import State, Suite
from superloop.model.text import listing

HIDDEN_CHECK_FAILED = "A hidden check failed."


class CheckResult(StoredValue, frozen=True):
    command: str
    exit_code: int | None
    """The command's exit code, or None if it ran out of time."""
    output: str
    seconds: float
    flaky: bool = False
    missing: bool = False
    """True if the command's program is not installed."""
    suite: Suite | None = None
    """Every test that the command reported. It is kept only where later runs are compared with it."""
    tests: Comparison | None = None
    """What became of the tests since the start, or None if there is only the exit code."""
    tolerant: bool = False
    """True for a project's suite, in which only the tests that passed at the start must pass."""
    visits: list[Visit] = []
    """What the command saw with `superloop browse`."""
    rewrote: list[str] = []
    """The commit's files that the command changed as it ran."""

    @property
    def passed(self) -> bool:
        """True if nothing failed that may not. Whether tests were lost is for the gate to judge."""
        if self.new_errors:
            return False
        if self.tests is None:
            return self.exit_code == 0
        if self.tests.count(*FAILING) or self.tests.unmatched:
            return False
        return self.exit_code == 0 or bool((self.exit_code or 0) > 0 and self.tests.count(Change.TOLERATED))

    @property
    def new_errors(self) -> list[str]:
        return [error for visit in self.visits for error in visit.new_errors]

    @property
    def is_still_red(self) -> bool:
        """True if a project's suite does not exit 0, so that it shows at most that nothing broke."""
        return self.tolerant and self.exit_code != 0

    @property
    def can_show_breakage(self) -> bool:
        """True if a suite passes, or else reports which of its tests do, so that a later run can be worse."""
        if not self.exit_code or self.exit_code < 0 or not self.suite:
            return self.exit_code == 0
        return bool(self.suite.count(State.PASSED) and self.suite.count(State.FAILED))

    @property
    def outcome(self) -> str:
        if self.passed:
            return f"`{self.command}` passed" + (" on a retry, so it is flaky" if self.flaky else "")
        return self._failure

    @property
    def _failure(self) -> str:
        faults = []
        if self.exit_code != 0 or not self.new_errors:
            faults.append("ran out of time" if self.exit_code is None else f"exited with {self.exit_code}")
        if self.new_errors:
            faults.append(f"met new errors in the page ({listing(self.new_errors, 5)})")
        return f"`{self.command}` {' and '.join(faults)}"

    @property
    def summary(self) -> str:
        return f"{self.outcome} ({self.tests.summary})" if self.tests else self.outcome

    @property
    def cause(self) -> str:
        """Says how a command ended, with the last line that it printed."""
        last_line = self.output.rpartition("\n")[2]
        return f"{self._failure}: {last_line or 'it printed nothing'}"

    def listed(self, *changes: Change) -> list[str]:
        return self.tests.listed(*changes) if self.tests else []

    @property
    def lost(self) -> list[str]:
        """Sentences that say which tests no longer run."""
        if self.tests and self.tests.report_missing:
            return [f"`{self.command}` reported its tests at the start, and reports none now."]
        if self.tests and self.tests.count(*LOST):
            return [f"Not every test of `{self.command}` ran ({self.tests.summary}).", *self.listed(*LOST)]
        return []

    @property
    def brief(self) -> Self:
        return self.model_copy(update={"suite": None, "tests": self.tests and self.tests.brief})


class Guarded(StoredValue, frozen=True):
    """Changes that someone other than their author must accept, such as weakened tests."""

    files: list[str]
    diff: str
    finding: str
    protected: bool
    """True if only a person can accept the change, as when `--protect` names one of the files."""
    users_checks_hold: bool = False
    """True if only a check that an agent proposed needs the change."""
    tests: list[str] = []
    """The tests that no longer run, although no guarded file is the cause; or the command that ran them."""
    needed_by: list[str] | None = None
    """The commands that need the change, or None if that could not be tried."""
    dropped: list[str] = []
    """The files in which the work has lost changes that a merge brought."""
    without: str | None = None
    """A git tree in which `files` are as they would be without the change."""

    @property
    def test_names(self) -> list[str]:
        return [*self.files, *self.tests]

    @property
    def names(self) -> list[str]:
        """What `--may-edit` must name to accept the change."""
        return [*dict.fromkeys([*self.test_names, *self.dropped])]

    @property
    def what(self) -> str:
        if self.files:
            return f"The work changes guarded files: {listing(self.files)}. {self.finding}"
        return f"The work loses tests. {self.finding}" if self.tests else self.finding

    @property
    def why(self) -> str:
        advice = "Put them back, and fix the work itself. If the goal needs the change, say why."
        return f"{self.what}\n\n{advice}\n\n{self.diff}"

    def joined(self, other: "Guarded") -> Self:
        needed_by = None if self.needed_by is None else [*self.needed_by, *(other.needed_by or [])]
        both = {
            "files": [*self.files, *other.files],
            "tests": [*self.tests, *other.tests],
            "dropped": [*self.dropped, *other.dropped],
            "diff": "\n".join(filter(None, [self.diff, other.diff])),
            "finding": f"{self.finding} {other.finding}",
            "protected": self.protected or other.protected,
            "users_checks_hold": self.users_checks_hold and other.users_checks_hold,
            "needed_by": needed_by,
        }
        return self.model_copy(update=both)


class CheckReport(StoredValue, frozen=True):
    commit: str
    results: list[CheckResult]
    objections: list[str] = []
    """The reasons why the commit does not pass, beyond the results."""
    guarded: Guarded | None = None
    """Changes that a reviewer or a person has to accept."""
    allowed: Guarded | None = None
    """Changes of the same kind that `--may-edit` has accepted."""
    unchanged: bool = False
    """True if the commit has the same files as the run's base."""
    hidden_passed: bool = False
    """True if the run has hidden checks, and they passed. Nothing else of them may be in a report."""
    judged_by: str | None = None
    """The role whose objections these are, in the verdict of `superloop result`."""

    @property
    def failed(self) -> list[CheckResult]:
        return [result for result in self.results if not result.passed]

    @property
    def passed(self) -> bool:
        return not self.failed and not self.objections

    @property
    def complaint(self) -> str:
        """One line that says what is wrong, then the output of what failed."""
        sentences = []
        for result in self.failed:
            sentences += [f"The check {result.summary}.", *result.listed(*FAILING, Change.NEWLY_SKIPPED)]
        headline = " ".join([*sentences, *self.objections])
        return "\n\n".join([headline, *(result.output for result in self.failed if result.output)])

    @property
    def brief(self) -> Self:
        """The report without its long lists of tests."""
        return self.model_copy(update={"results": [result.brief for result in self.results]})

    @property
    def tests_summary(self) -> str | None:
        return "; ".join(result.tests.summary for result in self.results if result.tests) or None

    def objecting(self, objections: list[str]) -> Self:
        return self.model_copy(update={"objections": [*self.objections, *objections]})

    def also_guarding(self, change: Guarded | None) -> Self:
        if change is None:
            return self
        return self.model_copy(update={"guarded": self.guarded.joined(change) if self.guarded else change})

    def count(self, *changes: Change) -> int:
        return sum(result.tests.count(*changes) for result in self.results if result.tests)

    def named(self, *changes: Change) -> list[str]:
        return [name for result in self.results if result.tests for name in result.tests.named(*changes)]

    @property
    def lost(self) -> list[str]:
        return [sentence for result in self.results for sentence in result.lost]
