"""Runs a run's setup and check commands, each under the supervisor."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from superloop.model.checks import CheckResult
from superloop.model.ending import Cause, Ended
from superloop.model.run import Run
from superloop.model.text import one_line, plain
from superloop.process import command as supervised
from superloop.process.command import Site, Transcript
from superloop.process.environment import ALWAYS, allowed, secrets_in
from superloop.process.sweep import MARK
from superloop.workspace import python

OUTPUT_BYTES = 3000
NOT_RUNNABLE = (126, 127)
TOOL_MODULES = {"pytest", "mypy", "ruff", "tox", "nox", "coverage", "flake8"}


def site_of(run: Run, root: Path, venv: Path, mark: str) -> Site:
    """A checkout's working folder and environment. It holds no model key and no Redis URL."""
    env = allowed([*ALWAYS, *run.settings.pass_env]) | python.variables(
        run.path, venv, root, run.import_paths
    )
    env |= {"SUPERLOOP_RUN": run.id, "TERM": "dumb", MARK: mark}
    return Site(root / run.target.folder, env, run.settings.max_output_mb * 1e6)


@dataclass(frozen=True)
class Shell:
    run: Run
    logs: Path
    mark: str
    say: Callable[[str], None]
    should_stop: Callable[[], bool] = lambda: False
    repeats: int = 1
    """How many times in a row a check must pass."""
    _numbers: Iterator[int] = field(default_factory=lambda: count(1))

    def set_up(self, site: Site) -> CheckResult | None:
        """Returns the `--setup` command that failed, if one did."""
        for command in self.run.settings.setup:
            self.say(f"Setting up: {one_line(command)}")
            if not (result := self.once(command, site)).passed:
                return result
        return None

    def check(self, command: str, site: Site) -> CheckResult:
        self.say(f"Checking: {one_line(command)}")
        result = self.once(command, site)
        for _ in range(self.repeats - 1):
            result = self.once(command, site) if result.passed else result
        for _ in range(self.run.settings.check_retries if self.repeats == 1 else 0):
            if result.passed or result.missing:
                break
            result = self.once(command, site)
            result = result.model_copy(update={"flaky": result.passed})
        return result

    def once(self, command: str, site: Site) -> CheckResult:
        if not site.cwd.is_dir():
            return CheckResult(command=command, exit_code=1, output=f"{site.cwd} does not exist.", seconds=0)
        transcript = Transcript(self.logs / f"command-{next(self._numbers)}", secrets_in(site.env))
        began = time.monotonic()
        transcript.begin()
        argv = ["/bin/sh", "-c", f"exec 2>&1\n{command}"]
        ended = supervised.run(argv, site, transcript, self.run.settings.check_timeout, self.should_stop)
        if ended.killed:
            raise Ended(Cause.KILLED, f"`{one_line(command)}` was stopped before it finished.")
        code = None if ended.how == "timeout" else ended.code
        output = plain(transcript.tail(transcript.stdout, OUTPUT_BYTES)).strip()
        if ended.how == "flooded":
            output += (
                f"\nIt was ended for printing over {self.run.settings.max_output_mb:g} MB (max-output-mb)."
            )
        return CheckResult(
            command=command,
            exit_code=code,
            output=output,
            seconds=round(time.monotonic() - began, 2),
            missing=lacks_program(command, code, output, self.run.goal),
        )


def lacks_program(command: str, code: int | None, output: str, goal: str) -> bool:
    """Whether a command failed for want of its program, unless making that is the goal."""
    if code in NOT_RUNNABLE:
        own_script = re.match(r"(?:(?:ba)?sh +|\./)([\w./-]+)", command)
        return not (own_script and Path(own_script[1]).name in goal)
    module = re.search(r"python[\d.]*: No module named (\w+)$", output)
    return bool(code and module and (module[1] in TOOL_MODULES or module[1] not in goal))
