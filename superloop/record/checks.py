"""Runs the checks of a manual run (one outside the queue), in the caller's own environment."""

import os
import secrets
import tempfile
from pathlib import Path

from superloop.model.checks import CheckReport
from superloop.model.ending import AttemptAborted
from superloop.model.errors import Problem
from superloop.process.check import run_check
from superloop.process.command import ExecEnv
from superloop.process.sweep import MARK
from superloop.record.manual import ManualRun

TIME_LIMIT, MOST_OUTPUT = 3600, 500e6


def run_checks(run: ManualRun, folder: Path) -> CheckReport:
    env = {**os.environ, "SUPERLOOP_RUN": run.id, MARK: f"kept/{secrets.token_hex(4)}"}
    exec_env = ExecEnv(folder, env, MOST_OUTPUT)
    with tempfile.TemporaryDirectory(prefix="superloop-") as logs:
        try:
            results = [
                run_check(command, run.goal, exec_env, Path(logs), TIME_LIMIT) for command in run.checks
            ]
        except AttemptAborted as ended:
            raise Problem(ended.ending.detail) from None
    return CheckReport(commit="", results=results)
