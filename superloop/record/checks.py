"""Runs the checks of a hand-kept run."""

import os
import secrets
import tempfile
import time
from pathlib import Path

from superloop.model.checks import CheckReport, CheckResult
from superloop.model.text import plain
from superloop.process import command as supervised
from superloop.process.command import Site, Transcript
from superloop.process.sweep import MARK
from superloop.record.kept import Kept

TIME_LIMIT = 3600
OUTPUT_BYTES, MOST_OUTPUT = 3000, 500e6


def checked(kept: Kept, folder: Path) -> CheckReport:
    """In the caller's own environment."""
    site = Site(
        folder, {**os.environ, "SUPERLOOP_RUN": kept.id, MARK: f"kept/{secrets.token_hex(4)}"}, MOST_OUTPUT
    )
    results = []
    with tempfile.TemporaryDirectory(prefix="superloop-") as logs:
        for command in kept.checks:
            transcript, began = Transcript(Path(logs)), time.monotonic()
            transcript.begin()
            ended = supervised.run(
                ["/bin/sh", "-c", f"exec 2>&1\n{command}"], site, transcript, TIME_LIMIT, bool
            )
            output = plain(transcript.tail(transcript.stdout, OUTPUT_BYTES)).strip()
            code = None if ended.how == "timeout" else ended.code
            results.append(
                CheckResult(command=command, exit_code=code, output=output, seconds=time.monotonic() - began)
            )
    return CheckReport(commit="", results=results)
