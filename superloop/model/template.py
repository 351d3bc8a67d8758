"""Defines what a schedule or a watch keeps, so that it can start runs later."""

from pathlib import Path

from superloop.model.agent import Agent
from superloop.model.settings import StoredSettings
from superloop.model.stored import Stored


class Template(Stored):
    """The settings of its runs, as they were when it was added."""

    settings: StoredSettings
    agents: dict[str, Agent]
    fallback: Agent | None
    max_calls: int
    path: str
    """The PATH of whoever added it."""
    variables_file: Path | None = None
    """The file with that person's values for `pass-env`."""
