"""Keeps a submitter's values for `pass-env` in a private file on their node, and gives a run its own."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from superloop.model.run import Run
from superloop.process.disk import write_atomically
from superloop.process.environment import allowed

AUTO_STARTED = "SUPERLOOP_AUTO_STARTED"
"""A stack that some command started in passing has this variable. Its others are that one shell's."""


def write(file: Path, values: Mapping[str, str]) -> Path:
    write_atomically(file, json.dumps(values).encode(), private=True)
    return file


def read(file: Path | None) -> dict[str, str]:
    return dict(json.loads(file.read_bytes())) if file and file.exists() else {}


def of_run(run: Run) -> dict[str, str]:
    """Where the submitter had no value, the worker's own is used, if a person started that worker."""
    file = run.placement.variables_file
    if file and os.environ.get(AUTO_STARTED):
        return read(file)
    return allowed(run.settings.pass_env) | read(file)
