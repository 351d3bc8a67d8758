"""Runs the checks of a hand-kept run, in the caller's own environment."""

import os
import secrets
import tempfile
from pathlib import Path

from superloop.model.checks import CheckReport
from superloop.model.ending import Ended
from superloop.model.errors import Problem
from superloop.process.check import run_check
from superloop.process.command import Site
from superloop.process.sweep import MARK
from superloop.record.kept import Kept

TIME_LIMIT, MOST_OUTPUT = 3600, 500e6


def checked(kept: Kept, folder: Path) -> CheckReport:
    env = {**os.environ, "SUPERLOOP_RUN": kept.id, MARK: f"kept/{secrets.token_hex(4)}"}
    site = Site(folder, env, MOST_OUTPUT)
    with tempfile.TemporaryDirectory(prefix="superloop-") as logs:
        try:
            results = [run_check(command, kept.goal, site, Path(logs), TIME_LIMIT) for command in kept.checks]
        except Ended as ended:
            raise Problem(ended.ending.detail) from None
    return CheckReport(commit="", results=results)
