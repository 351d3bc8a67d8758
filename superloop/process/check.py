"""Runs one check or setup command, and reads how it ended."""

import re
import shutil
import subprocess
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from superloop.model.checks import CheckResult
from superloop.model.ending import AttemptAborted, Cause
from superloop.model.text import one_line, plain
from superloop.process import command as supervised
from superloop.process.command import ExecEnv

OUTPUT_BYTES = 3000
NOT_RUNNABLE = (126, 127)
TOOL_MODULES = {"pytest", "mypy", "ruff", "tox", "nox", "coverage", "flake8"}


def shell_on(path: str | None) -> str:
    """People try their commands in bash or zsh, so `sh` is only the fallback."""
    return shutil.which("bash", path=path) or "/bin/sh"


@lru_cache(maxsize=1024)
def syntax_error(command: str, path: str) -> str | None:
    """Returns what the shell says against a command, without running it."""
    shell = shell_on(path)
    options = ["-O", "extglob"] if shell.endswith("bash") else []  # the command itself may turn that on
    parsed = subprocess.run([shell, *options, "-nc", command], env={}, capture_output=True)
    return one_line(parsed.stderr.decode(errors="replace")) if parsed.returncode else None


def run_check(
    command: str,
    goal: str,
    exec_env: ExecEnv,
    logs: Path,
    seconds: float,
    should_stop: Callable[[], bool] = bool,
) -> CheckResult:
    if not exec_env.cwd.is_dir():
        return CheckResult(command=command, exit_code=1, output=f"{exec_env.cwd} does not exist.", seconds=0)
    transcript, began = exec_env.transcript(logs), time.monotonic()
    transcript.begin()
    ended = supervised.run(
        [shell_on(exec_env.env.get("PATH")), "-c", f"exec 2>&1\n{command}"],
        exec_env,
        transcript,
        seconds,
        should_stop,
    )
    transcript.mask_on_disk()
    if ended.killed:
        raise AttemptAborted(Cause.KILLED, f"`{one_line(command)}` was stopped before it finished.")
    code = None if ended.how == "timeout" else ended.code
    output = plain(transcript.tail(transcript.stdout, OUTPUT_BYTES)).strip()
    if ended.how == "flooded":
        output += f"\nIt was ended for printing over {exec_env.most_output / 1e6:g} MB (max-output-mb)."
    return CheckResult(
        command=command,
        exit_code=code,
        output=output,
        seconds=round(time.monotonic() - began, 2),
        missing=lacks_program(command, code, output, goal),
    )


def lacks_program(command: str, code: int | None, output: str, goal: str) -> bool:
    """Returns True if a command failed because its program is missing, unless the goal is to make it."""
    if code in NOT_RUNNABLE:
        own_script = re.match(r"(?:(?:ba)?sh +|\./)([\w./-]+)", command)
        return not (own_script and Path(own_script[1]).name in goal)
    module = re.search(r"python[\d.]*: No module named (\w+)$", output)
    return bool(code and module and (module[1] in TOOL_MODULES or module[1] not in goal))
