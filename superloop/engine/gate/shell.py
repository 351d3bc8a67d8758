"""Runs a run's setup and check commands, each under the supervisor."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from superloop.model.checks import CheckResult
from superloop.model.run import Run
from superloop.model.text import one_line
from superloop.process import variables
from superloop.process.check import run_check
from superloop.process.command import ExecEnv
from superloop.process.environment import ALWAYS, allowed
from superloop.process.sweep import MARK
from superloop.workspace import python
from superloop.workspace.git import Git
from superloop.workspace.workspace import git_for


def exec_env_of(run: Run, root: Path, venv: Path, mark: str) -> ExecEnv:
    """Returns a checkout's working folder and environment, which holds no model key and no Redis URL."""
    env = (
        allowed(ALWAYS)
        | variables.of_run(run)
        | python.variables(run.placement.path, venv, root, run.placement.import_paths)
    )
    env |= {"SUPERLOOP_RUN": run.id, "TERM": "dumb", MARK: mark}
    return ExecEnv(root / run.target.folder, env, run.settings.max_output_mb * 1e6)


@dataclass(frozen=True)
class Shell:
    run: Run
    logs: Path
    mark: str
    log: Callable[[str], None]
    should_stop: Callable[[], bool] = lambda: False
    repeats: int = 1
    """The number of times in a row that a check must pass."""
    _numbers: Iterator[int] = field(default_factory=lambda: count(1))

    @property
    def git(self) -> Git:
        return git_for(self.run, {MARK: self.mark}, self.should_stop)

    def set_up(self, exec_env: ExecEnv) -> CheckResult | None:
        """Returns the `--setup` command that failed, if one did."""
        for command in self.run.settings.setup:
            self.log(f"Setting up: {one_line(command)}")
            if not (result := self.once(command, exec_env)).passed:
                return result
        return None

    def check(self, command: str, exec_env: ExecEnv) -> CheckResult:
        self.log(f"Checking: {one_line(command)}")
        result = self.once(command, exec_env)
        for _ in range(self.repeats - 1):
            result = self.once(command, exec_env) if result.passed else result
        for _ in range(self.run.settings.check_retries if self.repeats == 1 else 0):
            if result.passed or result.missing:
                break
            result = self.once(command, exec_env)
            result = result.model_copy(update={"flaky": result.passed})
        return result

    def once(self, command: str, exec_env: ExecEnv) -> CheckResult:
        logs, run = self.logs / f"command-{next(self._numbers)}", self.run
        # Without CI, many test runners watch for changes and never end.
        exec_env = replace(exec_env, env={"CI": "true", **exec_env.env})
        return run_check(command, run.goal, exec_env, logs, run.settings.check_timeout, self.should_stop)
