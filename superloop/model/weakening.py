"""Decides what passing work owes to changed tests, from its results with and without the change."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass, field

from superloop.model.checks import CheckReport, CheckResult, Guarded
from superloop.model.comparison import LOST, Change, Comparison
from superloop.model.judging import Starts, judged
from superloop.model.settings import Settings

MOST_NAMED = 8


@dataclass
class Effect:
    """What a change to guarded files does to the checks."""

    results: list[CheckResult] = field(default_factory=list)
    """The results with the change, in which a test that only has a new name counts as renamed."""
    needed_by: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)


def effect_of(changed: CheckReport, original: CheckReport, starts: Starts) -> Effect:
    """Compares the results on the work with those on the work with its guarded files as they were."""
    effect, by_command = Effect(), {result.command: result for result in original.results}
    for now in changed.results:
        then = by_command.get(now.command, original.results[0])  # a failed setup stands for every check
        finding = ""
        if not then.passed and not _selects_only_new_tests(then, starts.get(now.command)):
            finding = f"With those as they were at the start, {then.summary}."
        elif now.tests and then.tests and now.tests.count(*LOST) > then.tests.count(*LOST):
            if _has_stand_ins(now.tests, then.tests):
                now = now.model_copy(update={"tests": now.tests.with_stand_ins(then.tests)})
            else:
                finding = " ".join(now.lost)
        effect.results.append(now)
        if finding:
            effect.needed_by.append(now.command)
            effect.findings.append(finding)
    return effect


def _selects_only_new_tests(original: CheckResult, start: CheckResult | None) -> bool:
    """Returns True if a command fails on the old files merely because it finds no test to run."""
    suites = [result.suite for result in (original, start) if result]
    return all(suite and not suite.named and not suite.unnamed for suite in suites)


def _has_stand_ins(now: Comparison, then: Comparison) -> bool:
    """Returns True if a test was added for each lost one, and none is known to be newly skipped.

    Counts alone cannot tell a newly skipped test from a new test that is skipped.
    """
    lost, added, skipped = (
        now.count(*changes) - then.count(*changes)
        for changes in (LOST, [Change.ADDED], [Change.NEWLY_SKIPPED])
    )
    return added >= lost and (now.counts_only or skipped <= 0)


def with_unseen_skips(
    report: CheckReport, original: CheckReport, starts: Starts, settings: Settings
) -> tuple[CheckReport, CheckReport]:
    """Forgives nameless skips in both reports, if enough of the old tests pass to cover all that ran before.

    The start then never reached some tests, because a file did not load or the runner stopped at a failure.
    """

    def rejudged(result: CheckResult) -> CheckResult:
        return judged(result, starts.get(result.command), settings, skips_are_new=True)

    forgiven = {each.command for each in original.results if each.lost and not rejudged(each).lost}

    def amended(old: CheckReport) -> CheckReport:
        results = [rejudged(each) if each.command in forgiven else each for each in old.results]
        return old.model_copy(update={"results": results})

    return amended(report), amended(original)


def with_other_losses(report: CheckReport, original: CheckReport, may_edit: Sequence[str]) -> CheckReport:
    """Judges the tests that are lost even with every guarded file as it was, so that the source hides them.

    A passing test may go with the code that it tested, so someone may accept that. Other losses fail.
    """
    for result in original.results:
        if not (result.passed and result.tests and result.lost):
            continue
        names = names_to_accept(result)
        loss = Guarded(files=[], tests=names, diff="", finding=" ".join(result.lost), protected=False)
        if all(name in may_edit or glob.escape(name) in may_edit for name in names):
            allowed = report.allowed.joined(loss) if report.allowed else loss
            report = report.model_copy(update={"allowed": allowed})
        elif result.tests.report_missing or result.tests.count(Change.NEWLY_SKIPPED, Change.NOT_RUN):
            report = report.objecting([*result.lost, "A test counts only when it is seen to pass."])
        else:
            report = report.also_guarding(loss)
    return report.model_copy(update={"guarded": None}) if report.objections else report


def names_to_accept(result: CheckResult) -> list[str]:
    """Returns the ids of the lost tests or, if they are many or have none, the command."""
    names = result.tests.named(*LOST) if result.tests and not result.tests.report_missing else []
    if result.tests and len(names) == result.tests.count(*LOST) <= MOST_NAMED:
        return names
    return [result.command]
