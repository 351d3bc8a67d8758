"""Records and lists the runs that an agent keeps by hand, outside any job, mostly with no Redis."""

import os
import secrets
from contextlib import suppress
from importlib import resources
from pathlib import Path

from superloop.api.masking import Public
from superloop.api.session import Session
from superloop.api.submitting import draft
from superloop.engine.calls.prompts import for_successor
from superloop.engine.control import hand_kept
from superloop.engine.submit.runs import new_run, store
from superloop.model.checks import CheckReport
from superloop.model.errors import BadInput, Problem
from superloop.model.record import Begin, Entry
from superloop.model.secrets import Secret, by_name, hidden, hidden_in_json, in_order, secrets_in
from superloop.model.settings import DEFAULT_WORKFLOW
from superloop.model.status import Status
from superloop.model.text import listing, masked, one_line
from superloop.record import manual
from superloop.record.inbox import ENTRY
from superloop.record.manual import ManualRun
from superloop.record.owner import Owner
from superloop.workspace import key_files

INDEX = "kept"
"""This file of the home lists every folder with such a run."""


class UnfinishedRun(Public, frozen=True):
    id: str
    status: str
    taken_over: bool
    folder: Path
    title: str
    in_flight: list[str]


def begin(
    session: Session, goal: str, name: str | None, checks: list[str], entry: Begin, *, unattended: bool
) -> str:
    folder = session.caller.folder
    if not goal.strip():
        raise BadInput("--goal is empty. Say what should be done.")
    new = ManualRun(
        id=secrets.token_hex(4), name=name, goal=goal.strip(), checks=checks, created_at=entry.time
    )
    new.owner, new.unattended = Owner.of_this_command(), unattended
    with hand_kept.callers_shell(new, folder, _secrets(session, folder)) as (shell, exec_env):
        baseline = hand_kept.measure_baseline(shell, exec_env)
    new.failed_at_first = any(not result.missing for result in baseline.failed)
    new.goal = by_name(new.goal, _secrets(session, folder))
    new.add(_masked(entry, _secrets(session, folder)))
    if unattended:
        _register(session, new)
    else:
        manual.create(folder, new)
    hand_kept.store_baseline(folder / manual.TASKS / new.id, baseline)
    with suppress(OSError), (session.home.folder(".") / INDEX).open("ab") as index:
        os.fchmod(index.fileno(), 0o600)
        index.write(os.fsencode(folder) + b"\0")  # for `resume-scan --all`; a sandbox may forbid it
    return new.id


def add(session: Session, name: str | None, entry: Entry, status: Status | None, claim: str) -> str:
    place, report = manual.find(session.caller.folder, name), CheckReport(commit="", results=[])
    known = _secrets(session, place.parent.parent)
    entry, claim = _masked(entry, known), hidden(claim, known)
    if status is Status.COMPLETED:
        claimed, root = _require_open(manual.read(place)), place.parent.parent
        with hand_kept.callers_shell(claimed, root, known) as (shell, exec_env):
            report = hand_kept.verdict(shell, exec_env, place)
        if not report.passed:
            raise Problem(f"--status COMPLETED is refused, and nothing was recorded. {report.complaint}")
    with manual.changing(place) as found:
        _require_open(found)
        found.owner, was_stuck = Owner.of_this_command(), found.is_stuck
        said = found.add(entry)
        if status:
            found.status, found.claim = status, one_line(claim, 2000)
            if was_stuck:
                found.errors_in_a_row = 0
            found.evidence = found.evidence_once_passed(report) if status is Status.COMPLETED else None
        elif found.is_stuck != was_stuck:
            found.status = Status.BLOCKED if found.is_stuck else Status.IN_PROGRESS
    if not status:
        return said
    state = f"Run {found.id} is {found.status}" + (f" ({found.evidence})." if found.evidence else ".")
    if report.guarded and report.guarded.files:
        state += (
            f" Its checks are no evidence, because guarded files changed: {listing(report.guarded.files)}."
        )
    elif report.guarded:
        state += f" Its checks are no evidence. {report.guarded.what}"
    return state


def unfinished(session: Session, *, everywhere: bool) -> list[UnfinishedRun]:
    """Lists the unfinished runs of the caller's folder, or of every folder, the latest changed first."""
    return [
        UnfinishedRun(
            id=run.id,
            status=run.status,
            taken_over=run.taken_over,
            folder=folder,
            title=f"{run.name}: {run.goal}" if run.name else run.goal,
            in_flight=run.current,
        )
        for run, folder in _unfinished(session, everywhere=everywhere)
    ]


def resume_prompt(session: Session, *, everywhere: bool) -> str | None:
    """Returns the prompt for the latest run that wants an agent, if there is one."""
    found = _unfinished(session, everywhere=everywhere)
    return next((masked(for_successor(run, folder)) for run, folder in found if run.wants_an_agent), None)


def skill_pages() -> dict[str, str]:
    """Returns the text of each page of the two skills, by its path in the folder of skills."""
    folder = resources.files("superloop.record")
    names = ["SKILL.md", *(f"references/{page.name}" for page in (folder / "references").iterdir())]
    places = {f"superloop/{name}": name for name in names} | {"superloop-delegate/SKILL.md": "delegate.md"}
    return {place: (folder / name).read_text("utf-8") for place, name in places.items()}


def _unfinished(session: Session, *, everywhere: bool) -> list[tuple[ManualRun, Path]]:
    places, index, found = manual.places_around(session.caller.folder), session.home.path / INDEX, []
    if everywhere and index.exists():
        for folder in dict.fromkeys(filter(None, index.read_bytes().split(b"\0"))):
            places += manual.places(Path(os.fsdecode(folder)))
    for place in dict.fromkeys(places):
        try:
            if not (run := manual.read(place)).status.final:
                found.append((run, place.parent.parent))
        except BadInput as error:
            session.inform(f"Note: {error}")
    return sorted(found, key=lambda pair: -(pair[0].updated_at or 0))


def _require_open(found: ManualRun) -> ManualRun:
    if found.status.final:
        raise BadInput(f"Run {found.id} has ended ({found.status}). `superloop state init` begins another.")
    if found.taken_over:
        raise BadInput(
            f"The queue has taken run {found.id} over. Stop, and see `superloop status {found.id}`."
        )
    return found


def _secrets(session: Session, folder: Path) -> list[Secret]:
    """Lists what an agent that works in the user's own shell and folder may quote."""
    in_files = key_files.secrets_among(folder, [file.name for file in folder.glob(".env*")])
    return in_order([*secrets_in(session.caller.variables, by_looks=False), *in_files])


def _masked(entry: Entry, known: list[Secret]) -> Entry:
    return ENTRY.validate_python(hidden_in_json(entry.model_dump(mode="json"), known))


def _register(session: Session, new: ManualRun) -> None:
    """Queues the run as an in-place one that waits for its agent to go."""
    engine, folder = session.engine, session.caller.folder
    options = {
        "workflow": DEFAULT_WORKFLOW,
        "target": str(folder),
        "in_place": True,
        "check": new.checks,
        "name": new.name,
    }
    drafted = draft(session, new.goal, options, unattended=True)
    session.ensure_worker(engine.home.node)
    (new.id,) = engine.runs.free_ids(1)
    run = new_run(engine, drafted, new.created_at, new.id)
    run.manual_dir = manual.create(folder, new)
    store(engine, [run])
    engine.dispatch()
