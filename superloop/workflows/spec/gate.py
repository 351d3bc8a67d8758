"""Judges each acceptance criterion against evidence that superloop has seen for itself (the verify gate)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from superloop.workflow import CheckReport, CheckResult, ProjectTests
from superloop.workflow.unstable import BROWSE, one_line
from superloop.workflows.spec.answers import Acceptance, Inspection
from superloop.workflows.spec.commands import cannot_fail
from superloop.workflows.spec.intake import Criterion, named
from superloop.workflows.spec.openspec import Change


@dataclass(frozen=True)
class Finding:
    criterion: Criterion
    evidence: list[str]
    lacks: list[str]
    failed_before: bool = False
    """True if one of the criterion's commands failed at the subtask's starting commit."""


@dataclass(frozen=True)
class Verification:
    findings: list[Finding]
    report: CheckReport
    missing_evidence: list[str]
    sources: list[str]
    fallbacks: list[str]

    @property
    def passed(self) -> bool:
        return not self.missing_evidence

    @property
    def complaint(self) -> str:
        outputs = (f"{result.summary}:\n{result.output}" for result in self.report.failed if result.output)
        return "\n\n".join([" ".join(one_line(line, 600) for line in self.missing_evidence), *outputs])


@dataclass(frozen=True)
class Offer:
    """The evidence that execute-test offers for a subtask's criteria."""

    criteria: list[Criterion]
    inspection: Inspection
    change: Change
    tests: ProjectTests

    @property
    def commands(self) -> list[str]:
        """Lists the offered commands that are worth running."""
        offered = (command for criterion in self.criteria for command in self._commands(criterion))
        return [command for command in dict.fromkeys(offered) if not self._worthless(command)]

    @property
    def files(self) -> list[str]:
        return [
            file
            for criterion in self.criteria
            for result in self._results(criterion)
            for file in result.files
        ]

    def verify(
        self, report: CheckReport, had_failed: set[str], unfit: Mapping[str, str], *, needs_browser: bool
    ) -> Verification:
        """Judges each criterion by its evidence.

        `had_failed` has the commands that fail without the work. `unfit` says what is wrong with each file.
        """
        findings = [self._finding(criterion, report, had_failed, unfit) for criterion in self.criteria]
        has_browsed = any(result.visits for result in report.results if result.command in self.commands)
        missing = [
            *(f"{finding.criterion.id}: {lack}." for finding in findings for lack in finding.lacks),
            *(f"{r.summary}, and must pass." for r in report.failed if r.command not in self.commands),
            *report.objections,
            *self._browser_gaps(needs_browser and not has_browsed),
        ]
        used = {"commands": self.commands, "files": self.files, "browser": has_browsed}
        sources = [name for name in used if used[name]]
        return Verification(findings, report, missing, sources, self.inspection.fallbacks_used)

    def _finding(
        self, criterion: Criterion, report: CheckReport, had_failed: set[str], unfit: Mapping[str, str]
    ) -> Finding:
        results = self._results(criterion)
        if not results:
            return Finding(criterion, [], ["execute-test left it out"])
        commands = self._commands(criterion)
        files = [file for result in results for file in result.files]
        ran = [result for result in report.results if result.command in commands]
        shows_nothing = {result.command: why for result in ran if (why := _shows_nothing(result))}
        evidence = [
            *(
                r.summary + (", and failed before" if r.command in had_failed else "")
                for r in ran
                if r.passed and r.command not in shows_nothing
            ),
            *(f"{file} (not rerun)" for file in files if file not in unfit),
        ]
        lacks = [
            *(f"execute-test marks it {result.status}" for result in results if result.status != "passed"),
            *(f"{result.summary} when superloop ran it" for result in ran if not result.passed),
            *(f"the file {file!r} {unfit[file]}" for file in files if file in unfit),
        ]
        if not evidence and not lacks:
            lacks = [f"`{c}` {why}" for c in commands if (why := self._worthless(c) or shows_nothing.get(c))]
            lacks = lacks or ["nothing shows it"]
        failed_before = not had_failed.isdisjoint({*commands} - {*shows_nothing})
        return Finding(criterion, evidence, lacks, failed_before)

    def _browser_gaps(self, needed: bool) -> Iterator[str]:
        runs = self.inspection.browser_runs
        yield from (f"The browser run of {run.entrypoint} failed." for run in runs if run.status == "failed")
        went_without = any(run.status == "skipped" for run in runs) or (needed and not runs)
        if went_without and not self.inspection.fallbacks_used:
            yield "A browser run was called for and not made, and no fallback is recorded."

    def _commands(self, criterion: Criterion) -> list[str]:
        """Lists a criterion's commands. A suite that failed before counts only if all of it passes."""
        offered = (command for result in self._results(criterion) for command in result.commands)
        return [*dict.fromkeys(map(self.tests.in_full, offered))]

    def _results(self, criterion: Criterion) -> list[Acceptance]:
        return [
            result for result in self.inspection.acceptance_results if named([criterion], result.criterion)
        ]

    def _worthless(self, command: str) -> str | None:
        if self.change.is_needed_by(command):
            return "looks at the OpenSpec change, not at the work"
        return "cannot fail, so it shows nothing" if cannot_fail(command) else None


def _shows_nothing(result: CheckResult) -> str | None:
    """Says why a command that the gate let pass is still no evidence for a criterion."""
    return "opened no page" if BROWSE.search(result.command) and not result.visits else None
