"""Has the Checker judge the work of ended runs again, on any commit, for `result` and `merge`."""

import glob
import secrets
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from superloop.checks.checker import Checker, Plan
from superloop.checks.checkout import SetupFailed
from superloop.checks.shell import Shell
from superloop.checks.sites import Site
from superloop.engine.engine import Engine
from superloop.model.checks import CheckReport, CheckResult
from superloop.model.ending import AttemptAborted
from superloop.model.errors import Problem
from superloop.model.globs import matches
from superloop.model.judging import starts_of
from superloop.model.run import Run
from superloop.model.status import Evidence
from superloop.model.text import ForPerson
from superloop.process.sweep import sweep
from superloop.workspace.commits import Commits
from superloop.workspace.repository import has_commit

Say = Callable[[str], None]


@contextmanager
def shell_of(run: Run, say: Say) -> Iterator[Shell]:
    """Yields a shell for commands that run outside any job."""
    mark = f"{run.placement.node}/command/{secrets.token_hex(4)}"
    with tempfile.TemporaryDirectory(prefix="superloop-") as logs:
        try:
            yield Shell(run, Path(logs), mark, say)
        except AttemptAborted as aborted:
            raise Problem(aborted.ending.detail) from None
        finally:
            sweep(mark)


@dataclass(frozen=True)
class Accepted:
    """The changes to tests that a person or a reviewer has accepted in a run's work."""

    files: list[str]
    """Paths from the repository's root."""
    tests: list[str]

    def __add__(self, other: "Accepted") -> "Accepted":
        return Accepted([*self.files, *other.files], [*self.tests, *other.tests])

    def allowed_in(self, run: Run) -> list[str]:
        """Returns them as values of that run's `--may-edit`."""
        return [glob.escape(name) for name in (*map(run.target.from_folder, self.files), *self.tests)]


def accepted_in(run: Run, commits: Commits | None, tip: str) -> Accepted:
    """Returns what stays accepted now that the run's branch is at `tip`. A later edit is not accepted."""
    target, judged = run.target, run.accepted_commit
    files = [target.from_root(file) for change in run.result.accepted for file in change.files]
    tests = [test for change in run.result.accepted for test in change.tests]
    if commits is None:
        return Accepted(files, tests)
    if not (has_commit(commits.git, judged) and has_commit(commits.git, run.work.base)):
        return Accepted([], [])
    if run.result.evidence is Evidence.ACCEPTED:
        files = commits.changed_files(run.work.base, judged)
    edited_since = {*commits.changed_files(judged, tip)}
    if edited_since:  # a command stands for any number of tests, and more may have gone since
        tests = [test for test in tests if test not in run.checks]
    changed = commits.changed_files(run.work.base, tip) if run.settings.may_edit else []
    allowed = [file for file in changed if matches(target.from_folder(file), run.settings.may_edit)]
    return Accepted([*(file for file in files if file not in edited_since), *allowed], tests)


def refusing_guarded(report: CheckReport) -> CheckReport:
    """No reviewer is there to accept an ended run's change to the tests, so that fails the report."""
    return report.brief.objecting([report.guarded.what] if report.guarded else [])


def without_restrictions(run: Run) -> Run:
    """What one run's agents were forbidden to change does not bind the work of another run."""
    work = run.work.model_copy(update={"refused": {}})
    return run.with_settings(protect=[]).model_copy(update={"work": work})


@dataclass(frozen=True)
class Rechecker:
    engine: Engine
    shell: Shell
    site: Site

    def own(self, run: Run, commit: str, base: str, accepted: Accepted) -> CheckReport:
        """Holds `commit`, which has the run's work on top of `base`, to what the run's gate asked."""
        may_edit = [*run.settings.may_edit, *accepted.allowed_in(run)]
        return self._verdict(run.with_settings(may_edit=may_edit), commit, base, run.suites)

    def of_earlier(self, earlier: Run, commit: str, base: str, accepted: Accepted) -> CheckReport:
        """Holds `commit` to the checks of a run that `base` has already. Tests that fail there may fail."""
        as_asked = earlier.with_settings(may_edit=accepted.allowed_in(earlier))
        return self._verdict(as_asked, commit, base, earlier.checks)

    def _verdict(self, run: Run, commit: str, base: str, tolerant: list[str]) -> CheckReport:
        baselines, commands = self._baselines(run, base, tolerant), []
        for command in run.checks:
            before = baselines.get(command)
            if before and before.tolerant and not before.can_show_breakage:
                self.shell.log(f"A check of {run.title} is not used, because without the work {before.cause}")
            else:
                commands.append(command)
        checker = Checker(replace(self.shell, run=run, starts=baselines), self.site)
        verdict = checker.verdict(commit, Plan(commands, run.work.first_base or base))
        for result in verdict.hidden:
            output = "" if result.passed else f"\n{result.output}"
            self.shell.log(ForPerson(f"Hidden: {result.summary}.{output}"))
        return refusing_guarded(verdict.report)

    def _baselines(self, run: Run, base: str, tolerant: list[str]) -> dict[str, CheckResult]:
        """Returns the results that the checks are compared with.

        The base branch gains and loses tests, so a command that reports tests is measured again on `base`.
        """
        stored = {**starts_of(self.engine.runs.journal(run.id), run.settings, run.work.base)}
        gated = run.result.gate.results if run.result.gate else []
        reporting = {each.command for each in (*stored.values(), *gated) if each.suite or each.tests}
        outdated = [command for command in run.checks if command in reporting or command in run.suites]
        if base == run.work.base and tolerant == run.suites and stored.keys() >= {*outdated}:
            return stored
        with suppress(SetupFailed):  # the work may be what makes the setup succeed
            measured = Checker(replace(self.shell, run=run, starts=None), self.site).measure(base, outdated)
            for result in measured.results:
                was_flaky = result.command in stored and stored[result.command].flaky
                facts = {"tolerant": result.command in tolerant, "flaky": result.flaky or was_flaky}
                stored[result.command] = result.model_copy(update=facts)
        return stored
