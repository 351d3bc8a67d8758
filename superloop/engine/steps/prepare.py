"""Every run's first step: its workspace, with `--copy` and `--setup` applied."""

import shutil
from pathlib import Path

from superloop.engine import gate, needs
from superloop.engine.hold import Hold
from superloop.engine.steps.checks import commands_of
from superloop.model.ending import Cause, Ending
from superloop.model.journal import Step
from superloop.model.text import listing
from superloop.record import seal
from superloop.workspace import checkout, python


def perform(hold: Hold, step: Step) -> Ending:
    run, workspace = hold.run, hold.workspace
    with commands_of(hold, step) as shell:
        if not workspace.exists or run.commit is None:
            run.commit = workspace.create([hold.engine.home.path, run.run_dir.parent])
            run.base = run.base or run.commit
        needs.merge(hold)
        if not workspace.in_place:
            if not run.target.is_url and workspace.git("ls-files", "*.py"):
                original = Path(run.target.location)
                run.import_paths = python.import_paths(original, run.workspace, run.path, run.settings.check)
            workspace.keep_private(checkout.copy_in(workspace.git, run.target, run.settings.copy_globs))
        gate.furnished(shell, run.workspace, workspace.folder / "venv")
        if run.settings.setup and not workspace.in_place:
            checkout.exclude_untracked(workspace.git)
    if workspace.in_place:
        _seal(hold)
    skipped = workspace.left_out() if workspace.in_place else []
    detail = f"Left out of the run's history (over 50 MB, or a repository): {listing(skipped)}."
    return Ending(cause=Cause.FINISHED, detail=detail if skipped else "")


def _seal(hold: Hold) -> None:
    """A retry, and a run that was kept by hand, go by the files as they were at the very start."""
    run, own = hold.run, hold.workspace.folder / seal.FILE
    earlier = hold.engine.home.work(f"{run.retry_of}") if run.first_base else run.kept_at
    if earlier and (earlier / seal.FILE).exists():
        shutil.copy(earlier / seal.FILE, own)
    elif not own.exists():
        seal.make(own, run.workspace, run.settings.check, run.settings.protect)
