"""Skips a test whose program this machine lacks, and says which."""

import os
from shutil import which

import pytest


def skip(why):
    """Fails instead where everything is to be installed, as in `.ci/run`."""
    if os.environ.get("SUPERLOOP_TEST_REQUIRE_CLIS") == "1":
        pytest.fail(why)
    pytest.skip(why)


def skip_if_missing(missing, installer):
    if missing:
        skip(f"Not installed: {', '.join(missing)}. Run .ci/install-{installer}.")


def require(*programs):
    skip_if_missing([program for program in programs if not which(program)], "git-tools")
