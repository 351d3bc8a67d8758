"""What the real CLIs printed, at the versions in .ci/install-clis, when a scripted model drove them.

An empty stream has no file. `exits.toml` has each recording's exit code, or "timeout" where it hung.
"""

import tomllib
from pathlib import Path

from superloop.model.agent import Output
from superloop.model.ending import Exit

FOLDER = Path(__file__).parent
EXITS = tomllib.loads((FOLDER / "exits.toml").read_text())
NOW = 1798196400
"""About when they were made: 2026-12-25, 11:00 UTC."""


def stream(cli, name, which):
    file = FOLDER / cli / f"{name}.{which}"
    return file.read_text("utf-8") if file.exists() else ""


def recorded(cli, name, *, stdout=None, stderr=None):
    """`stdout` and `stderr` take the place of the recorded streams."""
    stdout = stream(cli, name, "stdout") if stdout is None else stdout
    stderr = stream(cli, name, "stderr") if stderr is None else stderr
    code = EXITS[cli][name]
    ended = Exit("timeout") if code == "timeout" else Exit("exited", code)
    return Output(lambda: stdout.split("\n"), stdout, stderr, ended, NOW)
