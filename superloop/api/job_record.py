"""Lets an agent write to its record from inside a job. This needs no Redis, and starts quickly."""

from collections.abc import Mapping
from pathlib import Path

from superloop.model.errors import BadInput
from superloop.model.record import Entry
from superloop.record import inbox


def is_in_job(variables: Mapping[str, str]) -> bool:
    return bool(variables.get(inbox.VARIABLE))


def run_of(variables: Mapping[str, str]) -> str:
    """Returns the id of the job's run. A sandbox may not have passed it on."""
    return variables.get("SUPERLOOP_RUN", "")


def add(variables: Mapping[str, str], name: str | None, entry: Entry) -> str:
    """Adds an entry to the job's record, and returns what to tell the agent."""
    run_id = run_of(variables)
    if name and run_id and not run_id.startswith(name):
        raise BadInput(f"This job is of run {run_id}, not {name}. Leave the id out.")
    return inbox.Inbox(Path(variables[inbox.VARIABLE])).add(entry)
