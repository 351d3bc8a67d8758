"""Defines the Checker, which gives a commit its verdict. No other code decides whether work passes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from superloop.checks import hidden, resolutions
from superloop.checks.checkout import SetupFailed
from superloop.checks.guard import Examination
from superloop.checks.resolutions import Sides
from superloop.checks.shell import Shell
from superloop.checks.sites import Site
from superloop.model.checks import CheckReport, CheckResult
from superloop.model.judging import with_unmatched


@dataclass(frozen=True)
class Plan:
    """What a commit is held to, beyond the run's settings and the shell's baselines."""

    commands: list[str]
    base: str
    """The commit whose guarded files the work is compared with."""
    merges: Sequence[Sides] = ()
    """The merges of which the commit may have lost nothing."""
    with_hidden: bool = True


@dataclass(frozen=True)
class Verdict:
    report: CheckReport
    hidden: list[CheckResult] = field(default_factory=list)
    """The results of the hidden checks, which only a person may see."""


@dataclass(frozen=True)
class Checker:
    shell: Shell
    site: Site

    def measure(self, commit: str, commands: list[str]) -> CheckReport:
        """Runs commands on a commit, and compares their tests with the baselines. Raises SetupFailed."""
        shell = self.shell
        results = self.site.run(shell, commit, commands) if commands else []
        return CheckReport(
            commit=commit, results=with_unmatched(results, shell.starts or {}, shell.run.settings)
        )

    def run(self, commit: str, commands: list[str]) -> CheckReport:
        """Measures the work, and says why if it fails for a reason that its author cannot see."""
        if objections := self.site.objections():
            return CheckReport(commit=commit, results=[], objections=objections)
        try:
            report = self.measure(commit, commands)
        except SetupFailed as error:
            objection = "That is a setup command, run in a clean checkout of the work."
            return CheckReport(commit=commit, results=[error.result], objections=[objection])
        return report.objecting(self.site.explain(self.shell, report))

    def verdict(self, commit: str, plan: Plan) -> Verdict:
        """Runs the checks, and then finds out whether their pass is honest.

        A report that has passed may still have `guarded` changes, which someone else must accept.
        """
        shell, site = self.shell, self.site
        report = self.run(commit, plan.commands)
        if report.passed and (plan.commands or shell.run.settings.protect):
            report = Examination(shell, site, report, plan.base).verdict()
        if report.passed and site.commits:
            for sides in plan.merges:
                report = report.also_guarding(
                    resolutions.lost_changes(shell.run, site.commits, sides, commit)
                )
        if not plan.with_hidden:
            return Verdict(report)
        return Verdict(*hidden.run(shell, report, lambda quiet, each: site.run_apart(quiet, commit, each)))
