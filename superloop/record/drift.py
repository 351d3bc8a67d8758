"""Compares an agent's record with the files on disk, which it may be ahead of or behind."""

import re
from dataclasses import dataclass
from pathlib import Path

from superloop.model.record import AgentRecord
from superloop.workspace.walk import files_in

FILE_NAME = re.compile(r"(?<![\w/.:*-])[\w-]{2,}(?:[./][\w-]+)*\.[a-z][a-z0-9]{1,6}(?![\w(/-])", re.ASCII)


@dataclass(frozen=True)
class Drift:
    changed: list[str]
    """The files that changed since the run began, each with its size."""
    newer: list[str]
    """The files that changed after the record was last written. The record may be behind them."""
    missing: list[str]
    """The files that the record names as done, but that are absent or empty. It may be ahead of them."""


def compare(record: AgentRecord, folder: Path, changed: list[str]) -> Drift:
    found = {name: file.stat() for name in changed if (file := folder / name).exists()}
    claims = [*record.completed, *(checkpoint.summary for checkpoint in record.checkpoints)]
    named = dict.fromkeys(name for claim in claims for name in FILE_NAME.findall(claim))
    present = {"/" + name for name, stat in files_in(folder) if stat.st_size} if named else set()
    sizes = {name: f"{stat.st_size} bytes" for name, stat in found.items()}
    return Drift(
        changed=[f"{name} ({sizes.get(name, 'deleted')})" for name in changed],
        newer=[
            name for name, stat in found.items() if record.updated_at and stat.st_mtime > record.updated_at
        ],
        missing=[name for name in [*named][-100:] if not any(path.endswith(f"/{name}") for path in present)],
    )


def modified_since(folder: Path, time: float) -> list[str]:
    """Lists the files that were modified after `time`, for a folder with no git history."""
    return sorted(name for name, stat in files_in(folder) if stat.st_mtime > time)
