"""Runs the hidden checks, and keeps their commands and output out of all that an agent is shown or handed."""

import os
import re
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from superloop.checks.checkout import SetupFailed
from superloop.checks.shell import Shell
from superloop.model.checks import HIDDEN_CHECK_FAILED, CheckReport, CheckResult
from superloop.model.comparison import Change
from superloop.model.ending import AttemptAborted
from superloop.model.run import Run
from superloop.process.sandbox.toolchains import holds_any
from superloop.workspace.confinement import private_folders

PATH = re.compile(r"""(?<=["'])[/~$][^"']*|(?<![^\s=<])[/~$][^\s"';&|<>():]*""")
Check = Callable[[Shell, list[str]], list[CheckResult]]


def run(shell: Shell, report: CheckReport, check: Check) -> tuple[CheckReport, list[CheckResult]]:
    """Returns a passing report with the hidden checks' verdict added, and their results apart from it."""
    if not (commands := shell.run.settings.hidden_check) or not report.passed:
        return report, []
    shell.log("Checking: the hidden checks.")
    with tempfile.TemporaryDirectory(prefix="superloop-") as logs:
        quiet = replace(shell, logs=Path(logs), log=lambda _: None, starts={}, readable=_files(shell.run))
        try:
            results = check(quiet, commands)
        except SetupFailed as error:
            results = [error.result]
        except AttemptAborted as aborted:
            raise AttemptAborted(aborted.ending.cause, "A hidden check was stopped.") from None
    results = [result.brief for result in results]
    if all(result.passed and not _skipped_all(result) for result in results):
        return report.model_copy(update={"hidden_passed": True}), results
    return report.objecting([HIDDEN_CHECK_FAILED]), results


def _skipped_all(result: CheckResult) -> bool:
    return bool(result.tests and result.tests.count(Change.SKIPPED) and not result.tests.count(Change.ADDED))


def _files(run: Run) -> tuple[Path, ...]:
    """Lists what the hidden checks name by a full path. A glob stands for its folder."""
    private, found = private_folders(run), []
    for word in PATH.findall(" ".join(run.settings.hidden_check)):
        spelled = os.path.expanduser(re.sub(r"^\$(HOME\b|{HOME})", "~", word))
        path = Path(re.sub(r"[^/]*[*?[].*|::.*", "", spelled))
        is_special = path.is_relative_to("/dev") or path.is_relative_to("/proc") or path == Path("/tmp")
        if path.is_absolute() and not is_special and not holds_any(path, private):
            found.append(path)
    return tuple(found)
