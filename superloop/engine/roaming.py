"""Takes over a run that is adrift: one that is new, or whose node has gone."""

import os
from pathlib import Path

from superloop.config.home import Home
from superloop.engine import attempts
from superloop.engine.hold import Hold
from superloop.engine.moves import Prepare
from superloop.model.run import Run, Target
from superloop.model.settings import Settings


def this_path() -> str:
    return os.pathsep.join(os.path.abspath(entry) for entry in os.get_exec_path() if entry)


def folders(home: Home, run_id: str, settings: Settings, target: Target) -> tuple[Path, Path]:
    """A run's folder and its workspace, on this node."""
    runs = Path(settings.runs_dir).expanduser().resolve() if settings.runs_dir else home.runs
    # Some projects depend on the name of their folder.
    name = Path(target.location).name.removesuffix(".git") or "workspace"
    return runs / run_id, Path(target.location) if settings.in_place else home.work(run_id) / "clone" / name


def point_here(run: Run, home: Home) -> str | None:
    """Returns the node that it has left, if it has started on another."""
    if not run.is_free:
        return None
    left = run.node if run.started_at and run.node != home.node else None
    if left or not run.started_at:
        run.run_dir, run.workspace = folders(home, run.id, run.settings, run.target)
        run.node, run.path = home.node, this_path()
    run.adrift = False
    return left


def settle_in(hold: Hold, left: str) -> None:
    """The run goes on from its backup. A workspace from an earlier stay here is out of date."""
    run = hold.run
    assert run.backup
    hold.lease.say(f"Node {run.node} takes the run over from node {left}.")
    hold.workspace.disown()
    snapshotted = run.backup.commit != run.commit
    run.commit, run.changed = run.backup.commit, run.changed or snapshotted
    run.backup = run.backup.model_copy(update={"after": run.commit})
    attempts.write_off(hold, progress=snapshotted)
    if prepare := hold.journal.get(Prepare().name):
        prepare.reopen()
