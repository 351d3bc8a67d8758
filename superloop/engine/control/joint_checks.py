"""Runs the checks of several runs on one commit, with as few checkouts and commands as will do."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from superloop.engine.control.verify import Say, check_in_mirror, checks_of, shell_of
from superloop.engine.engine import Engine
from superloop.engine.gate import checks
from superloop.engine.gate.shell import Shell
from superloop.model.checks import CheckReport, CheckResult
from superloop.model.comparison import FAILING
from superloop.model.judging import Starts, judged, starts_of
from superloop.model.run import Run
from superloop.model.settings import SANDBOX_KEYS
from superloop.model.status import Evidence
from superloop.process.command import ExecEnv
from superloop.workspace.git import Git
from superloop.workspace.restore import RestorePoint

CHECKOUT_KEYS = {"setup", "copy_globs", "test_report", "pass_env", "sandbox", *SANDBOX_KEYS}


class JointChecks:
    """Checks commits of one mirror, and remembers the results."""

    def __init__(self, engine: Engine, git: Git, say: Say) -> None:
        self._engine, self._git, self._say = engine, git, say
        self._seen: dict[tuple[str, str], dict[str, CheckResult]] = defaultdict(dict)

    def failures(
        self, runs: list[Run], commit: str, before: str | None = None
    ) -> Iterator[tuple[Run, CheckReport]]:
        """Yields each run whose checks fail on `commit`, the first run first.

        `--must-pass` and a project's suite tolerate what fails on the commit `before`, rather than what
        failed at the run's start.
        """
        groups = defaultdict(list)
        for run in runs:
            if checks_of(run) or run.settings.hidden_check:
                groups[_kind_of_checkout(run)].append(run)
        for group in groups.values():
            tolerant = [run for run in group if _tolerant_checks(run)]
            earlier = self._measure(tolerant, before) if tolerant and before else {}
            for run, report in self._check(group, commit, earlier):
                if report.passed:
                    continue
                if not self._was_accepted(run, report):
                    yield run, report
                elif run is runs[0]:
                    self._say(f"{run.title} fails its checks as it did when it was accepted.")

    def _measure(self, runs: list[Run], commit: str) -> Starts:
        """Returns the results of the runs' tolerant checks on a commit, and runs those that have none yet."""
        seen = self._seen[commit, _kind_of_checkout(runs[0])]
        if commands := [command for run in runs for command in _tolerant_checks(run) if command not in seen]:
            with suppress(checks.SetupFailed), self._checkout(runs[0], commit) as (shell, exec_env, files):
                results = shell.check_all([*dict.fromkeys(commands)], exec_env, files)
                seen |= {result.command: result for result in results}
        return seen

    def _check(self, runs: list[Run], commit: str, earlier: Starts) -> list[tuple[Run, CheckReport]]:
        reports, seen = [], self._seen[commit, _kind_of_checkout(runs[0])]
        try:
            with self._checkout(runs[0], commit) as (first, exec_env, files):
                untracked = files.untracked()
                for run in runs:
                    shell = replace(first, run=run, starts=self._starts(run, earlier))
                    if (results := _known_to_pass(shell, seen)) is None:
                        files.remove_all_but(untracked)
                        results = shell.check_all(checks_of(run), exec_env, files)
                        seen |= {result.command: result for result in results}
                    visible = checks.report_of(shell, commit, self._without_unusable_suites(results, earlier))
                    reports.append((run, check_in_mirror(shell, self._git, commit, visible)))
        except checks.SetupFailed as error:
            return [(runs[0], CheckReport(commit=commit, results=[error.result]))]
        return reports

    def _without_unusable_suites(self, results: list[CheckResult], earlier: Starts) -> list[CheckResult]:
        """Leaves out a project's suite that fails as a whole even without the work."""
        kept = []
        for result in results:
            before = earlier.get(result.command)
            if result.tolerant and not result.passed and before and not before.can_show_breakage:
                self._say(f"The project's tests are not used, because without the work {before.cause}")
            else:
                kept.append(result)
        return kept

    @contextmanager
    def _checkout(self, run: Run, commit: str) -> Iterator[tuple[Shell, ExecEnv, RestorePoint]]:
        assert self._git.git_dir
        with shell_of(run, {}, self._say) as shell:
            scratch = shell.logs / "shared"
            with checks.clean_checkout(shell, self._git.git_dir, commit, scratch) as exec_env:
                yield shell, exec_env, RestorePoint(checks.git_in(shell, scratch, exec_env))

    def _starts(self, run: Run, earlier: Starts) -> Starts:
        own = starts_of(self._engine.runs.journal(run.id), run.settings, run.work.base)
        return {**own} | {
            command: earlier[command].model_copy(update={"tolerant": command in run.suites})
            for command in _tolerant_checks(run)
            if command in earlier
        }

    def _was_accepted(self, run: Run, report: CheckReport) -> bool:
        """Returns True if a person accepted the run, and its own commit fails in the same ways."""
        if run.result.evidence is not Evidence.ACCEPTED:
            return False
        with shell_of(run, self._engine.runs.journal(run.id), lambda _: None) as shell:
            own = check_in_mirror(shell, self._git, run.work.commit)
        return (
            {result.command for result in report.failed} <= {result.command for result in own.failed}
            and {*report.objections} <= {*own.objections}
            and report.count(*FAILING) <= own.count(*FAILING)
        )


def _tolerant_checks(run: Run) -> list[str]:
    return checks_of(run) if run.settings.must_pass else run.suites


def _kind_of_checkout(run: Run) -> str:
    place = run.target.folder, run.placement.path, run.placement.import_paths
    return repr((place, run.settings.model_dump(include=CHECKOUT_KEYS)))


def _known_to_pass(shell: Shell, seen: dict[str, CheckResult]) -> list[CheckResult] | None:
    """Judges the results that are there by this run's start and settings, and returns them if they pass."""
    commands, starts = checks_of(shell.run), shell.starts or {}
    if not seen.keys() >= {*commands}:
        return None
    bare = (seen[command].model_copy(update={"tests": None}) for command in commands)
    results = [judged(result, starts.get(result.command), shell.run.settings) for result in bare]
    return results if all(result.passed for result in results) else None
