"""Skips a test whose program this machine lacks, and says which."""

import os
from shutil import which

import pytest

PATH = os.environ["PATH"]
"""The machine's own PATH, since tests narrow it later."""


def skip_if_missing(missing, installer):
    if missing:
        pytest.skip(f"Not installed: {', '.join(missing)}. Run .ci/install-{installer}.")


def require(*programs):
    skip_if_missing([program for program in programs if not which(program, path=PATH)], "git-tools")


def forbid_skip(report):
    """Turns any skip into a failure where everything is to be installed, as in `.ci/run`."""
    if report.skipped and os.environ.get("SUPERLOOP_TEST_REQUIRE_CLIS") == "1":
        report.outcome, report.longrepr = "failed", f"No test may be skipped here. {report.longrepr[-1]}"
    return report
