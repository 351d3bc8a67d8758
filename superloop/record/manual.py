"""Stores manual runs, which an agent records by hand in `.agent-tasks/<id>/` with no queue or service."""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from superloop.config.privacy import close_to_others
from superloop.model.checks import CheckReport
from superloop.model.errors import BadInput
from superloop.model.record import AgentRecord
from superloop.model.status import Evidence, Status
from superloop.model.text import listing
from superloop.process.disk import write_atomically
from superloop.record import page
from superloop.record.owner import Owner
from superloop.workspace import fingerprints

TASKS = ".agent-tasks"
FORMAT = 1


class ManualRun(AgentRecord):
    format: int = FORMAT
    id: str
    name: str | None = None
    goal: str
    checks: list[str] = []
    failed_at_first: bool = False
    """True if one of the checks failed when the run began."""
    status: Status = Status.IN_PROGRESS
    claim: str = ""
    """The text that the agent gave as `--evidence`."""
    evidence: Evidence | None = None
    created_at: float
    owner: Owner | None = None
    unattended: bool = False
    taken_over: bool = False

    @property
    def wants_an_agent(self) -> bool:
        """True unless the run was taken over, waits for a person, or has another live agent at work on it."""
        if self.taken_over or self.status is Status.BLOCKED:
            return False
        if not (self.owner and self.owner.is_alive):
            return True
        caller = Owner.of_this_command()
        return caller is not None and caller.pid == self.owner.pid

    def evidence_once_passed(self, report: CheckReport) -> Evidence:
        """Returns what passing checks prove. If tests were changed or lost, that is only the agent's word."""
        if report.guarded or not self.checks:
            return Evidence.CLAIMED
        return Evidence.CHECKED if self.failed_at_first else Evidence.NO_REGRESSION

    @property
    def page(self) -> str:
        title = f"{self.name} ({self.id})" if self.name else self.id
        status, more = str(self.status), {}
        if self.evidence:
            status += f" ({self.evidence}). Its agent said: {self.claim}"
        if self.taken_over:
            more["Next"] = [f"The queue has taken it over: superloop status {self.id}"]
        return page.render(title, self.goal, status, self, more)


def create(folder: Path, run: ManualRun) -> Path:
    place = folder / TASKS / run.id
    place.mkdir(0o700, parents=True)
    (folder / TASKS / ".gitignore").write_text("*\n")
    fingerprints.make(place / fingerprints.FILE, folder, run.checks)
    _write(place, run)
    return place


def read(place: Path) -> ManualRun:
    file = place / "state.json"
    try:
        fields = json.loads(file.read_bytes())
        if isinstance(fields, dict) and fields.get("format", FORMAT) != FORMAT:
            raise BadInput(f"{file} was written by a newer superloop. Upgrade to read it.")
        return ManualRun.model_validate(fields)
    except ValueError:
        raise BadInput(f"{file} is damaged. CHECKPOINT.md beside it has the last good record.") from None


@contextmanager
def changing(place: Path) -> Iterator[ManualRun]:
    """Yields the run under a lock, and then writes it back. Nothing is written if the block raises."""
    with (place / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield (run := read(place))
        _write(place, run)


def places(folder: Path) -> list[Path]:
    """Lists the run folders, and closes those that an earlier release left open."""
    found = sorted(file.parent for file in folder.glob(f"{TASKS}/*/state.json"))
    for place in found:
        close_to_others(place)
    return found


def places_around(folder: Path) -> list[Path]:
    """Lists the run folders of the nearest folder that has any, from this one up."""
    return next(filter(None, map(places, [folder, *folder.parents])), [])


def matching(folder: Path, name: str | None) -> list[Path]:
    """Lists the run folders that match an id, a name or an id's start. With no name, lists the unfinished."""
    found = places_around(folder)
    if name and (by_id := [place for place in found if place.name.startswith(name)]):
        return by_id
    return [p for p in found if (read(p).name == name if name else not read(p).status.final)]


def find(folder: Path, name: str | None) -> Path:
    found = matching(folder, name)
    if not found:
        what = f"run {name!r}" if name else "unfinished run"
        raise BadInput(f"This folder keeps no {what}. `superloop state init --goal GOAL` begins one.")
    if len(found) > 1:
        raise BadInput(
            f"That could be any of the runs {listing([place.name for place in found])}. Give the id."
        )
    return found[0]


def _write(place: Path, run: ManualRun) -> None:
    write_atomically(place / "state.json", f"{run.model_dump_json(indent=2)}\n".encode(), sync=True)
    write_atomically(place / "CHECKPOINT.md", run.page.encode(), sync=True)
