"""Finds each run's diff. A target is fetched once, however many runs it has."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from superloop.engine.engine import Engine
from superloop.model.errors import Problem
from superloop.model.run import Run
from superloop.model.target import Target
from superloop.reports.html import generated, patch
from superloop.reports.html.passwords import Passwords
from superloop.workspace.commits import DIFF
from superloop.workspace.git import Git
from superloop.workspace.published import diff_so_far, mirror
from superloop.workspace.workspace import Workspace

BYTES_OF_ALL, MOST_BYTES, LEAST_BYTES = 3_000_000, 300_000, 6000
FILES_OF_ALL, MOST_FILES, LEAST_FILES = 20_000, 5000, 100


@dataclass(frozen=True)
class Change:
    listed: list[patch.File] = field(default_factory=list)
    """The files that the page lists, each with the lines that there is room for."""
    files: int = 0
    added: int = 0
    removed: int = 0
    problem: str | None = None


@dataclass(frozen=True)
class Limits:
    """What the page may show of one run's diff."""

    room: int
    files: int
    passwords: Passwords
    options: tuple[str, ...]
    """More options for git's diff."""


def changes(engine: Engine, runs: list[Run], passwords: Passwords, *options: str) -> dict[str, Change]:
    """Returns the change of each run, by run id."""
    sharing = sum(map(_may_have_changed, runs)) or 1
    limits = Limits(
        room=min(MOST_BYTES, max(LEAST_BYTES, BYTES_OF_ALL // sharing)),
        files=min(MOST_FILES, max(LEAST_FILES, FILES_OF_ALL // sharing)),
        passwords=passwords,
        options=options,
    )
    by_target = defaultdict(list)
    for run in runs:
        by_target[run.target.location].append(run)
    with ThreadPoolExecutor(8) as pool:
        parts = pool.map(partial(_of_one_target, engine, limits), by_target.values())
        return {run_id: change for part in parts for run_id, change in part.items()}


def _may_have_changed(run: Run) -> bool:
    return run.started_at is not None and (run.work.changed or not run.status.final)


def _of_one_target(engine: Engine, limits: Limits, runs: list[Run]) -> dict[str, Change]:
    with ExitStack() as cleanup:
        published = any(run.work.branch and run.work.changed for run in runs)
        source = _opened(runs[0].target, cleanup) if published else "Nothing is published."

        def change(run: Run) -> Change:
            if not _may_have_changed(run):
                return Change()
            try:
                files = _files(engine, run, source, limits)
            except (Problem, OSError) as error:
                return Change(problem=str(error))
            return Change(
                listed=patch.fitted(files[: limits.files], limits.room),
                files=len(files),
                added=sum(file.added for file in files),
                removed=sum(file.removed for file in files),
            )

        return {run.id: change(run) for run in runs}


def _opened(target: Target, cleanup: ExitStack) -> Git | str:
    """Returns the target's repository, or the reason why it cannot be opened."""
    if target.is_url:
        try:
            return cleanup.enter_context(mirror(target))
        except Problem as error:
            return f"The target cannot be fetched: {error}"
    folder = Path(target.location)
    return Git.of_user(folder) if folder.is_dir() else f"The target {folder} is not on this node."


def _files(engine: Engine, run: Run, source: Git | str, limits: Limits) -> list[patch.File]:
    """Returns the files that the run changed, with the generated ones last."""
    workspace = engine.workspace(run)
    diff = _diff(run, workspace, source, *limits.options).decode(errors="surrogateescape")
    files = patch.files_of(workspace.leaks.masked(diff))
    git, declared = workspace.repo if workspace.exists else source, {}
    if files and isinstance(git, Git):
        # The attributes are those of the base, so that a run cannot fold its own work away.
        declared = generated.declared(git, run.work.base, [file.path for file in files])
    folders = [*map(run.target.from_root, engine.display(run).folded)]
    files = [
        replace(
            file,
            generated=declared.get(file.path, generated.looks_generated(file, folders)),
            lines=tuple(map(limits.passwords.masked, file.lines)),  # before a cut could leave half of one
        )
        for file in files
    ]
    return sorted(files, key=lambda file: file.generated)


def _diff(run: Run, workspace: Workspace, source: Git | str, *options: str) -> bytes:
    if workspace.exists or not (run.work.branch and run.work.changed):
        return diff_so_far(run, workspace, *patch.OPTIONS, *options)
    if isinstance(source, str):
        raise Problem(source)
    return source.raw(*DIFF, *patch.OPTIONS, *options, run.work.base, run.work.commit, "--")
