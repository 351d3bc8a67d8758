"""Handles the file to which an agent appends its record entries during one attempt.

Writing to it needs no Redis, and no credentials.
"""

import fcntl
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from superloop.model.record import AgentRecord, Entry

VARIABLE = "SUPERLOOP_STATE_FILE"
ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="kind")])


def entries(lines: Iterable[str | bytes]) -> Iterator[Entry]:
    """Parses one entry from each line, and skips a line that is half written or invalid."""
    for line in lines:
        with suppress(ValidationError):
            yield ENTRY.validate_json(line, extra="ignore")


@dataclass(frozen=True)
class Inbox:
    file: Path

    @property
    def before(self) -> Path:
        return self.file.with_suffix(".before")

    def open(self, record: AgentRecord) -> None:
        """Starts an empty inbox, with the record so far beside it so that a writer can number checkpoints."""
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.before.write_text(record.model_dump_json(), "utf-8")
        self.file.write_bytes(b"")

    def add(self, entry: Entry) -> str:
        record = AgentRecord.model_validate_json(self.before.read_bytes())
        with self.file.open("a+b") as stream:
            fcntl.flock(stream, fcntl.LOCK_EX)
            stream.seek(0)
            for earlier in entries(stream):
                record.add(earlier)
            stream.write(b"\n" + ENTRY.dump_json(entry) + b"\n")  # the first ends a torn line
        return record.add(entry)
