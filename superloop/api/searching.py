"""Finds runs, a page at a time, and lists what a new run can be started on."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from pydantic import BaseModel, Field

from superloop.api.masking import Public
from superloop.api.models import RunInfo
from superloop.api.session import Session
from superloop.config.load import run_settings
from superloop.engine.control import deliveries
from superloop.engine.submit import agent_selection
from superloop.model.errors import BadInput
from superloop.model.run import Run, UnreadableRun
from superloop.model.status import Status
from superloop.model.text import masked
from superloop.store.runs import only_readable

MOST_SCANNED = 2000
"""One page looks through this many runs at most, so a rare word costs no more than a common one."""
LOOK_BACK = 200


class Search(BaseModel, frozen=True):
    q: str = Field(
        default="", max_length=200, description="Words that the id, name, goal, target or branch must have."
    )
    status: str = Field(default="", description="Such as BLOCKED.")
    workflow: str = ""
    batch: str = Field(
        default="", description="A batch's runs come in their own order, and others newest first."
    )
    cursor: int | None = Field(default=None, ge=0, le=10**15, description="The `next` of the page before.")
    limit: int = Field(default=50, ge=1, le=200)

    def matches(self, run: Run | UnreadableRun) -> bool:
        if isinstance(run, UnreadableRun):
            return not (self.q or self.status or self.workflow)
        if run.parent and run.id != self.q:
            return False
        texts = run.id, run.settings.name, run.goal, masked(str(run.target)), run.work.branch
        text = " ".join(filter(None, texts)).casefold() if self.q else ""
        return (
            self.status.upper() in ("", run.status)
            and self.workflow.lower() in ("", run.settings.workflow)
            and all(word in text for word in self.q.casefold().split())
        )


class RunList(Public, frozen=True):
    runs: list[RunInfo]
    next: int | None
    """The cursor of the next page, or None at the end. A page may be short, or empty, and still have one."""


def found(session: Session, search: Search) -> tuple[list[Run | UnreadableRun], int | None]:
    """Returns a page of stored runs, and the next page's cursor. This is for other use cases."""
    if search.status and search.status.upper() not in list(Status):
        raise BadInput(f"There is no status {search.status!r}. Choose from: {', '.join(Status)}.")
    runs: list[Run | UnreadableRun] = []
    last = None
    for count, (place, run) in enumerate(_candidates(session, search)):
        if count == MOST_SCANNED or (len(runs) == search.limit and search.matches(run)):
            return runs, last
        if search.matches(run):
            runs.append(run)
        last = place
    return runs, None


def search(session: Session, wanted: Search) -> RunList:
    runs, cursor = found(session, wanted)
    states = deliveries.of_runs(session.engine, only_readable(runs))
    return RunList(runs=[RunInfo.of_any(run, session.home, states.get(run.id)) for run in runs], next=cursor)


def known_targets(session: Session) -> dict[str, Run]:
    """Returns the latest run on each target that this node can reach. A key holds no password."""
    known: dict[str, Run] = {}
    for run in only_readable(islice(session.engine.runs.newest(), LOOK_BACK)):
        if not run.parent and (run.target.is_url or run.placement.node == session.home.node):
            known.setdefault(masked(str(run.target)), run)
    return known


def offered_targets(session: Session) -> list[str]:
    """Lists the targets of the form for a new run: those of the latest runs, and the config's."""
    configured = configured_target(session)
    return [*dict.fromkeys([*known_targets(session), *([masked(configured)] if configured else [])])]


def known_agents(session: Session) -> list[str]:
    """Lists the agents that this node, or any that is alive, can call."""
    others = (name for node in session.engine.nodes.known().values() if node.alive for name in node.agents)
    return [*dict.fromkeys([*agent_selection.available(session.home), *others])]


def configured_target(session: Session) -> str | None:
    with suppress(BadInput):
        settings = run_settings(session.home, session.caller, {})
        return settings.target if settings.target != str(session.caller.folder) else None
    return None


def _candidates(session: Session, search: Search) -> Iterator[tuple[int, Run | UnreadableRun]]:
    engine = session.engine
    if not search.batch:
        return engine.runs.older_than(search.cursor)
    places = islice(enumerate(engine.batches.run_ids(search.batch), 1), search.cursor or 0, None)
    return ((place, run) for place, run_id in places for run in engine.runs.many([run_id]))
