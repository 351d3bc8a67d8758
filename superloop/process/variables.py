"""Keeps a submitter's values for `pass-env` in a private file on their node, and gives a run its own."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from superloop.config import forges
from superloop.config.home import Home
from superloop.config.load import node_config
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
    """Where the submitter had no value, the worker's own is used, if a person started that worker.

    A run that has to do with a forge never gets a forge's token.
    """
    file = run.placement.variables_file
    found = read(file)
    if not (file and os.environ.get(AUTO_STARTED)):
        found = allowed(run.settings.pass_env) | found
    return without_tokens(found) if found and run.is_for_forge else found


def without_tokens(values: Mapping[str, str]) -> dict[str, str]:
    sites = forges.sites(node_config(Home.from_environment()))
    tokens = {*forges.GITHUB_VARIABLES, *(name for site in sites for name in site.variables)}
    return {name: value for name, value in values.items() if name not in tokens}
