"""Runs the hidden checks, and keeps their commands and output out of all that an agent is shown or handed."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from superloop.engine.gate.shell import Shell
from superloop.model.checks import HIDDEN_CHECK_FAILED, CheckReport, CheckResult
from superloop.model.comparison import Change
from superloop.model.ending import AttemptAborted

Check = Callable[[Shell, list[str]], CheckReport]


def run(shell: Shell, report: CheckReport, check: Check) -> tuple[CheckReport, list[CheckResult]]:
    """Returns a passing report with the hidden checks' verdict added, and their results apart from it."""
    if not (commands := shell.run.settings.hidden_check) or not report.passed:
        return report, []
    shell.log("Checking: the hidden checks.")
    with tempfile.TemporaryDirectory(prefix="superloop-") as logs:
        try:
            results = check(replace(shell, logs=Path(logs), log=lambda _: None, starts={}), commands).results
        except AttemptAborted as aborted:
            raise AttemptAborted(aborted.ending.cause, "A hidden check was stopped.") from None
    results = [result.brief for result in results]
    if all(result.passed and not _skipped_all(result) for result in results):
        return report.model_copy(update={"hidden_passed": True}), results
    return report.objecting([HIDDEN_CHECK_FAILED]), results


def _skipped_all(result: CheckResult) -> bool:
    return bool(result.tests and result.tests.count(Change.SKIPPED) and not result.tests.count(Change.ADDED))
