"""Judges the results of checks against the start: what passes, and what counts as progress."""

import hashlib
from collections.abc import Mapping

from superloop.model.checks import CheckReport, CheckResult
from superloop.model.comparison import FAILING, LOST, Change, Comparison, compare
from superloop.model.journal import Journal, StepKind
from superloop.model.settings import Settings
from superloop.model.suite import TO_BE_ADDED, State, selects

Starts = Mapping[str, CheckResult]
"""Each command's result before the work."""


def starts_of(journal: Journal, settings: Settings, base: str) -> Starts:
    """Returns each command's latest baseline or, if it has none, its first run.

    A user's check is compared only with the unmodified base, and a project's suite keeps its own baseline.
    """
    starts: dict[str, CheckResult] = {}
    for step in sorted(journal.values(), key=lambda step: step.position):
        if not (step.done and step.kind in (StepKind.BASELINE, StepKind.RUN)):
            continue
        report = CheckReport.model_validate(step.result)
        for result in report.results:
            known = starts.get(result.command)
            replaces = not known or (step.kind is StepKind.BASELINE and result.tolerant >= known.tolerant)
            if replaces and (report.commit == base or result.command not in settings.check):
                starts[result.command] = result
    return starts


def judged(
    result: CheckResult, start: CheckResult | None, settings: Settings, *, skips_are_new: bool = False
) -> CheckResult:
    """Compares a result's tests with the start. Failures that a passing command ignored stay ignored."""
    before = start.suite if start else None
    visits = [visit.compared_with(start.visits if start else []) for visit in result.visits]
    result = result.model_copy(update={"visits": visits, "tolerant": bool(start and start.tolerant)})
    if before is None and result.suite is None:
        return result
    if start is None and result.exit_code == 0 and result.suite and result.suite.names(State.FAILED):
        return result  # nothing tells whether the command is meant to ignore those failures
    must_pass = settings.must_pass if result.command in settings.check else []
    tolerant = result.tolerant or bool(must_pass) or bool(start and start.exit_code == 0)
    tests = compare(before, result.suite, must_pass, tolerant=tolerant, skips_are_new=skips_are_new)
    return result.model_copy(update={"tests": tests})


def with_unmatched(results: list[CheckResult], starts: Starts, settings: Settings) -> list[CheckResult]:
    """Fails one of the user's checks for the `--must-pass` globs that select no test in any of them."""
    own = [result for result in results if result.command in settings.check]
    if not own or {result.command for result in own} != {*settings.check}:
        return results
    names = [name for result in own for name in _known_names(result, starts.get(result.command))]
    if not (unmatched := [each for each in settings.must_pass if not any(selects(each, n) for n in names)]):
        return results
    blamed = next((result for result in own if result.tests), own[0])
    tests = (blamed.tests or Comparison()).model_copy(update={"unmatched": unmatched})
    return [each.model_copy(update={"tests": tests}) if each is blamed else each for each in results]


def _known_names(result: CheckResult, start: CheckResult | None) -> list[str]:
    """Lists the tests that are named now or were at the start, since one may have lost its name."""
    return [name for each in (result, start) if each and each.suite for name in each.suite.named]


def mistyped(report: CheckReport) -> list[str]:
    """Returns the `--must-pass` globs that select no test at the start, and are not meant to or never can."""
    compared = [result.tests for result in report.results if result.tests]
    unmatched = [pattern for tests in compared for pattern in tests.unmatched]
    if all(tests.counts_only for tests in compared):  # an added test would pass without a name
        return unmatched
    return [pattern for pattern in unmatched if not pattern.startswith(TO_BE_ADDED)]


def without_flaky_failures(first: CheckResult, second: CheckResult) -> CheckResult:
    """Joins two failing runs at the start. A test that passed in either is not failing, but flaky."""
    if not (first.suite and second.suite):
        return second
    passed = {*first.suite.names(State.PASSED)}
    flaky = {name: State.PASSED for name in second.suite.names(State.FAILED) if name in passed}
    differ = {*first.suite.names(State.FAILED)} != {*second.suite.names(State.FAILED)}
    suite = second.suite.model_copy(update={"named": second.suite.named | flaky})
    return second.model_copy(update={"suite": suite, "flaky": differ})


def failed_for_sure(result: CheckResult) -> bool:
    """Returns False if a command passed at the start, or if none of its failures there repeated."""
    return not result.passed and not (result.flaky and result.tests and not result.tests.count(*FAILING))


def fails_only_as(report: CheckReport, other: CheckReport) -> bool:
    """Returns True if a report shows no failure, and no lost test, beyond those of the other."""
    return (
        {result.command for result in report.failed} <= {result.command for result in other.failed}
        and len(report.objections) <= len(other.objections)
        and report.count(*FAILING) <= other.count(*FAILING)
        and report.count(*LOST) <= other.count(*LOST)
    )


def gains(report: CheckReport, starts: Starts) -> set[str]:
    """Returns a token for each check and test that the work has mended, or none if it has broken any.

    Tests that the work added are no gain, unless nothing could run at the start.
    """
    if report.objections or report.count(Change.BROKEN, *LOST):
        return set()
    found: list[tuple[str, object]] = []
    for result in report.results:
        start = starts.get(result.command)
        if start and start.passed and not result.passed:
            return set()
        if start and not start.passed and result.passed:
            found.append((result.command, "passes"))
        if tests := result.tests:
            changes = [Change.MENDED] if tests.start_known else [Change.ADDED]
            mended = range(tests.count(*changes)) if tests.counts_only else tests.named(*changes)
            found += [(result.command, test) for test in mended]
    return {fingerprint(repr(gain)) for gain in found}


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
