"""What the `state` commands do outside a job."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from superloop.config.home import Home
from superloop.model.errors import BadInput, Problem
from superloop.model.record import Begin, Entry
from superloop.model.status import Status
from superloop.model.text import listing, one_line
from superloop.record import kept, seal
from superloop.record.kept import Kept
from superloop.record.owner import Owner


def begin(
    folder: Path, goal: str, name: str | None, checks: list[str], entry: Begin, *, unattended: bool
) -> str:
    from superloop.record.checks import checked

    if not goal.strip():
        raise BadInput("--goal is empty. Say what should be done.")
    new = Kept(id=secrets.token_hex(4), name=name, goal=goal.strip(), checks=checks, created_at=entry.time)
    new.owner, new.unattended = Owner.of_this_command(), unattended
    new.failed_at_first = any(not result.missing for result in checked(new, folder).failed)
    new.add(entry)
    _register(folder, new) if unattended else kept.create(folder, new)
    with suppress(OSError), (Home.from_environment().folder(".") / "kept").open("ab") as index:
        index.write(os.fsencode(folder) + b"\0")  # for `resume-scan --all`; a sandbox may forbid it
    return new.id


def add(folder: Path, name: str | None, entry: Entry, status: Status | None, claim: str) -> str:
    place, tampered = kept.find(folder, name), []
    if status is Status.COMPLETED:
        from superloop.record.checks import checked

        claimed, root = _open(kept.read(place)), place.parent.parent
        if not (report := checked(claimed, root)).passed:
            raise Problem(f"--status COMPLETED is refused, and nothing was recorded. {report.complaint}")
        tampered = seal.broken(place / seal.FILE, root, claimed.checks)
    with kept.changing(place) as found:
        _open(found).owner, was_stuck = Owner.of_this_command(), found.is_stuck
        said = found.add(entry)
        if status:
            found.status, found.claim = status, one_line(claim, 2000)
            if was_stuck:
                found.errors_in_a_row = 0
            found.evidence = found.evidence_once_passed(tampered) if status is Status.COMPLETED else None
        elif found.is_stuck != was_stuck:
            found.status = Status.BLOCKED if found.is_stuck else Status.IN_PROGRESS
    state = f"Run {found.id} is {found.status}" + (f" ({found.evidence})." if found.evidence else ".")
    warning = f" Its checks are no evidence, because guarded files changed: {listing(tampered)}."
    return state + (warning if tampered and found.checks else "") if status else said


def everywhere() -> list[Path]:
    index = Home.from_environment().path / "kept"
    folders = dict.fromkeys(filter(None, index.read_bytes().split(b"\0"))) if index.exists() else {}
    return [place for folder in folders for place in kept.places(Path(os.fsdecode(folder)))]


def _open(found: Kept) -> Kept:
    if found.status.final:
        raise BadInput(f"Run {found.id} has ended ({found.status}). `superloop state init` begins another.")
    if found.taken_over:
        raise BadInput(
            f"The queue has taken run {found.id} over. Stop, and see `superloop status {found.id}`."
        )
    return found


def _register(folder: Path, new: Kept) -> None:
    """It becomes an in-place run that waits for its agent to go."""
    from superloop.cli import follow
    from superloop.config.load import run_settings
    from superloop.engine import submit
    from superloop.services.connect import connected
    from superloop.wiring import drafter

    options = {
        "workflow": "task",
        "target": str(folder),
        "in_place": True,
        "check": new.checks,
        "name": new.name,
    }
    with connected() as engine:
        draft = drafter(engine.config).draft(new.goal, run_settings(engine.home, options, unattended=True))
        follow.see_to_workers(engine, engine.home.node)
        (new.id,) = engine.runs.free_ids(1)
        run = submit.new_run(engine, draft, new.created_at, new.id)
        run.kept_at = kept.create(folder, new)
        submit.store(engine, [run])
        engine.dispatch()
