"""Runs a run's setup and check commands, each under the supervisor."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path

from superloop.browser import evidence
from superloop.model.checks import CheckResult
from superloop.model.judging import Starts, judged, without_flaky_failures
from superloop.model.page import BROWSE
from superloop.model.run import Run
from superloop.model.text import one_line, printable
from superloop.process import own_program
from superloop.process.check import run_check
from superloop.process.command import ExecEnv
from superloop.process.disk import remove_links
from superloop.process.sweep import MARK
from superloop.runners import collect
from superloop.workspace.git import Git
from superloop.workspace.restore import RestorePoint
from superloop.workspace.workspace import git_for

FLAKY_RETRIES = 2
"""A check that was seen to be flaky at the start gets this many more tries."""
MOST_REWRITTEN = 50


@dataclass(frozen=True)
class Shell:
    run: Run
    logs: Path
    mark: str
    log: Callable[[str], None]
    should_stop: Callable[[], bool] = lambda: False
    repeats: int = 1
    """The number of times in a row that a check must pass."""
    starts: Starts | None = field(default_factory=dict)
    """The results that checks are compared with, or None if this shell measures the start."""
    confirms_failures: bool = False
    """If true, a check that fails is tried once more even without `--check-retries`."""
    tolerant: bool = False
    """If true, this shell measures the start of a project's suite."""
    readable: tuple[Path, ...] = ()
    """More files that the checks have in their sandbox, and that setup commands do not."""
    trash: Path | None = None
    """If there is one, a clean checkout is deleted there, while the run goes on."""
    _numbers: Iterator[int] = field(default_factory=lambda: count(1))

    @property
    def git(self) -> Git:
        return git_for(self.run, {MARK: self.mark}, self.should_stop)

    def set_up(self, exec_env: ExecEnv) -> CheckResult | None:
        """Runs `--setup`, and returns the failure, if any. It has no model key, so it may reach any host."""
        exec_env = exec_env.changing_sandbox(lambda own: replace(own, network=own.network.opened()))
        for command in self.run.settings.setup:
            self.log(f"Setting up: {one_line(command)}")
            if not (result := self.once(command, exec_env)).passed:
                return result
        return None

    def check_all(
        self, commands: list[str], exec_env: ExecEnv, files: RestorePoint | None
    ) -> list[CheckResult]:
        """Runs the commands in order. One may use what an earlier one built, but never its edits.

        `files` is None in the user's own folder, where nothing may be put back.
        """
        exec_env = exec_env.changing_sandbox(lambda own: own.reading(*self.readable))
        return [self._check(command, exec_env, files) for command in commands]

    def once(self, command: str, exec_env: ExecEnv) -> CheckResult:
        return self._run(command, self._next_logs(), exec_env)

    def _check(self, command: str, exec_env: ExecEnv, files: RestorePoint | None) -> CheckResult:
        self.log(f"Checking{' without the work' if self.starts is None else ''}: {one_line(command)}")
        untracked = files.untracked() if files and self._retries(command) else set()
        result = self._judged(self._measure(command, exec_env, files))
        for _ in range(self.repeats - 1):
            if result.passed:
                result = self._judged(self._measure(command, exec_env, files))
        for _ in range(self._retries(command)):
            is_too_slow = result.exit_code is None and not self.run.settings.check_retries
            if self._is_settled(result) or result.missing or is_too_slow:
                break
            if files:
                files.remove_all_but(untracked)
            again = self._measure(command, exec_env, files)
            result = self._judged(without_flaky_failures(result, again) if self.starts is None else again)
            result = result.model_copy(update={"flaky": result.flaky or self._is_settled(result)})
        return result

    def _is_settled(self, result: CheckResult) -> bool:
        """Returns True if no retry is needed. A suite's failure at the start must be seen twice."""
        return result.passed and not (self.tolerant and result.is_still_red)

    def _retries(self, command: str) -> int:
        if self.repeats > 1:
            return 0
        start = (self.starts or {}).get(command)
        least = FLAKY_RETRIES if start and start.flaky else int(self.confirms_failures)
        return max(self.run.settings.check_retries, least)

    def _judged(self, result: CheckResult) -> CheckResult:
        start = result if self.starts is None else self.starts.get(result.command)
        return judged(result, start, self.run.settings)

    def _measure(self, command: str, exec_env: ExecEnv, files: RestorePoint | None) -> CheckResult:
        logs, settings = self._next_logs(), self.run.settings
        run = partial(self._run, command, logs)
        if settings.reads_tests:
            result = collect.run_and_read(command, run, exec_env, logs, settings.test_report)
        else:
            result = run(exec_env)
        rewrote = map(self.run.target.from_folder, files.restore()[:MOST_REWRITTEN] if files else [])
        return result.model_copy(update={"rewrote": [*map(printable, rewrote)], "tolerant": self.tolerant})

    def _run(self, command: str, logs: Path, exec_env: ExecEnv) -> CheckResult:
        # Without CI, many test runners watch for changes and never end.
        exec_env, run = replace(exec_env, env={"CI": "true", **exec_env.env}, log=self.log), self.run
        transcript = exec_env.transcript(logs)
        pages = transcript.outbox if exec_env.sandbox else logs
        if BROWSE.search(command):
            path = own_program.first_on(exec_env.env["PATH"], logs / "bin")
            pages.mkdir(exist_ok=True)
            exec_env = replace(exec_env, env={**exec_env.env, "PATH": path, evidence.VARIABLE: str(pages)})
            exec_env = exec_env.changing_sandbox(lambda own: own.reading(logs / "bin").writing(pages))
        result = run_check(command, run.goal, exec_env, logs, run.settings.check_timeout, self.should_stop)
        remove_links(transcript.outbox)
        visits = evidence.visits_in(replace(transcript, folder=pages))
        return result.model_copy(update={"visits": visits})

    def _next_logs(self) -> Path:
        return self.logs / f"command-{next(self._numbers)}"
