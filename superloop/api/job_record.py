"""Lets an agent write to its record from inside a job. This needs no Redis, and starts quickly."""

from collections.abc import Mapping
from pathlib import Path

from superloop.model.errors import BadInput
from superloop.model.record import Entry
from superloop.record import inbox


def run_of(variables: Mapping[str, str]) -> str | None:
    """Returns the id of the run whose job gave the caller these variables, if one did."""
    return variables["SUPERLOOP_RUN"] if variables.get(inbox.VARIABLE) else None


def add(variables: Mapping[str, str], name: str | None, entry: Entry) -> str:
    """Returns what to tell the agent."""
    run_id = variables["SUPERLOOP_RUN"]
    if name and not run_id.startswith(name):
        raise BadInput(f"This job is of run {run_id}, not {name}. Leave the id out.")
    return inbox.Inbox(Path(variables[inbox.VARIABLE])).add(entry)
