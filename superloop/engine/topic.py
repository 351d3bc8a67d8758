"""Where a diagnosis starts: a `--topic` that has been worked on goes on from its latest branch."""

import glob
import posixpath
from dataclasses import dataclass, replace

from superloop.engine.engine import Engine
from superloop.model.errors import BadInput
from superloop.model.run import Target
from superloop.model.settings import Settings
from superloop.model.topic import record_glob, topic_of
from superloop.workspace import delivered
from superloop.workspace.target import Start

IN_PLACE = (
    "In place, a diagnosis gives up isolation from your own edits, commits, the undoing of stray edits and "
    "failed repairs, and a branch to go on from. Its record is written into the folder."
)


@dataclass(frozen=True)
class Opening:
    start: Start
    inherited: str | None = None
    remark: str | None = None
    """What the user should know of it."""


def opening(settings: Settings, start: Start) -> Opening:
    """An earlier branch's work is still measured against the commit where it parted from the base."""
    if settings.workflow != "diagnose":
        return Opening(start)
    if settings.in_place:
        return Opening(start, remark=IN_PLACE)
    if not settings.topic:
        return Opening(start)
    folder = posixpath.join(glob.escape(start.target.folder), record_glob(settings.topic))
    record, base = f":(glob){folder}/**", f"{start.commit}"
    with delivered.mirror(start.target) as git:
        latest = git("rev-list", "-1", "--date-order", base, "--branches=superloop/*", "--", record)
        if not latest or git.maybe("merge-base", "--is-ancestor", latest, base) is not None:
            return Opening(start)
        # Later branches that hold it too were started from the one that made it.
        found = ("--count=1", "--sort=committerdate", "--format=%(objectname) %(refname:lstrip=2)")
        tip, branch = git("for-each-ref", *found, "--contains", latest, "refs/heads/superloop").split()
        parted = git.maybe("merge-base", base, tip) or base
    remark = f"The topic {settings.topic} goes on from the branch {branch}."
    remark += "" if parted == base else " That branch lacks the target's later commits."
    return Opening(replace(start, commit=parted), tip, remark)


def refuse_if_open(engine: Engine, settings: Settings, target: Target) -> None:
    """An unfinished run has no branch yet, so a second one would number its rounds from the same place."""
    if settings.workflow != "diagnose" or not settings.topic:
        return
    for run in engine.runs.newest(unfinished=True):
        same_place = run.settings.workflow == "diagnose" and str(run.target) == str(target)
        if same_place and (run.settings.topic or topic_of(run.goal)) == settings.topic:
            raise BadInput(
                f"Run {run.id} is still on the topic {settings.topic}. `superloop status {run.id}` shows it; "
                f"after `superloop cancel {run.id}`, a new run goes on from its work."
            )
