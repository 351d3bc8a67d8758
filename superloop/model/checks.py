"""Defines the results of checks, the shell commands that tell whether a run's work is done."""

from superloop.model.stored import StoredValue
from superloop.model.text import listing


class CheckResult(StoredValue, frozen=True):
    command: str
    exit_code: int | None
    """The command's exit code, or None if it ran out of time."""
    output: str
    seconds: float
    flaky: bool = False
    missing: bool = False
    """True if the command's program is not installed."""

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    @property
    def summary(self) -> str:
        if self.passed:
            return f"`{self.command}` passed" + (" on a retry, so it is flaky" if self.flaky else "")
        how = "ran out of time" if self.exit_code is None else f"exited with {self.exit_code}"
        return f"`{self.command}` {how}"


class Guarded(StoredValue, frozen=True):
    """Changes to guarded files (tests and their configuration) without which the checks do not pass."""

    files: list[str]
    diff: str
    finding: str
    protected: bool
    """True if `--protect` names one of the files, so that only a person can accept the change."""
    users_checks_hold: bool = False
    """True if only a check that an agent proposed needs the change."""

    @property
    def why(self) -> str:
        mend = "Put them back, and mend the work itself. If the goal needs the change, say why."
        return (
            f"The work changes guarded files: {listing(self.files)}. {self.finding}\n\n{mend}\n\n{self.diff}"
        )


class CheckReport(StoredValue, frozen=True):
    commit: str
    results: list[CheckResult]
    objections: list[str] = []
    """The reasons why the commit does not pass, beyond the exit codes."""
    guarded: Guarded | None = None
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
        headline = " ".join([*(f"The check {result.summary}." for result in self.failed), *self.objections])
        return "\n\n".join([headline, *(result.output for result in self.failed if result.output)])
