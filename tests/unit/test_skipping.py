"""What the tests do on a machine that lacks an optional program."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("required", "code", "outcome"), [("0", 0, "1 skipped"), ("1", 1, "1 error")])
def test_a_missing_program_is_named_and_is_a_failure_only_in_ci(tmp_path, required, code, outcome):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "tests/stack/test_redis_urls.py", "-k", "over_tls"],
        cwd=Path(__file__).parents[2],
        env={"PATH": str(tmp_path), "SUPERLOOP_TEST_REQUIRE_CLIS": required},
        capture_output=True,
        text=True,
    )
    assert done.returncode == code, done.stdout
    assert outcome in done.stdout
    assert "openssl" in done.stdout
