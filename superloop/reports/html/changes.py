"""Finds each run's diff, and whether it is merged. A target is fetched once, however many runs it has."""

import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from superloop.engine.engine import Engine
from superloop.model.errors import Problem
from superloop.model.run import Run
from superloop.model.target import Target
from superloop.workspace.git import Git
from superloop.workspace.published import diff_so_far, mirror
from superloop.workspace.workspace import DIFF

BYTES_OF_ALL, MOST_BYTES, LEAST_BYTES = 2_000_000, 200_000, 4000
NUMSTAT = re.compile(rb"^(\d+)\t(\d+)\t", re.MULTILINE)


@dataclass(frozen=True)
class Change:
    patch: str = ""
    cut: bool = False
    files: int = 0
    added: int = 0
    removed: int = 0
    merged: bool = False
    problem: str | None = None

    @property
    def lines(self) -> list[tuple[str, str]]:
        """The lines of the patch, each after its kind: file, hunk, added, removed, or empty for context."""
        found, in_hunk = [], False
        for line in self.patch.removesuffix("\n").split("\n"):
            if line.startswith(("diff --git ", "@@")):
                in_hunk = line[0] == "@"
                found.append(("hunk" if in_hunk else "file", line))
            elif in_hunk:
                found.append(({"+": "added", "-": "removed"}.get(line[:1], ""), line))
            elif not line.startswith(("index ", "--- ", "+++ ")):
                found.append(("hunk", line))
        return found


def changes(engine: Engine, runs: list[Run]) -> dict[str, Change]:
    """Returns the change of each run, by run id."""
    most = min(MOST_BYTES, max(LEAST_BYTES, BYTES_OF_ALL // (len(runs) or 1)))
    by_target = defaultdict(list)
    for run in runs:
        by_target[run.target.location].append(run)
    with ThreadPoolExecutor(8) as pool:
        parts = pool.map(partial(_of_one_target, engine, most), by_target.values())
        return {run_id: change for part in parts for run_id, change in part.items()}


def _of_one_target(engine: Engine, most: int, runs: list[Run]) -> dict[str, Change]:
    with ExitStack() as cleanup:
        published = any(run.work.branch and run.work.changed for run in runs)
        source = _opened(runs[0].target, cleanup) if published else "Nothing is published."
        merged_into = cache(partial(_merged_into, source))

        def change(run: Run) -> Change:
            if run.started_at is None or (run.status.final and not run.work.changed):
                return Change()
            try:
                output = _diff(engine, run, source)
            except (Problem, OSError) as error:
                return Change(problem=str(error))
            return _parsed(output, most, merged=bool(run.work.branch in merged_into(run.target.branch)))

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


def _merged_into(source: Git | str, branch: str | None) -> set[str]:
    if isinstance(source, Git) and branch:
        with suppress(Problem):
            listed = source("for-each-ref", f"--merged=refs/heads/{branch}", "--format=%(refname:lstrip=2)")
            return set(listed.splitlines())
    return set()


def _diff(engine: Engine, run: Run, source: Git | str) -> bytes:
    options, workspace = ("--numstat", "--patch"), engine.workspace(run)
    if workspace.exists or not (run.work.branch and run.work.changed):
        return diff_so_far(run, workspace, *options)
    if isinstance(source, str):
        raise Problem(source)
    return source.raw(*DIFF, *options, run.work.base, run.work.commit, "--")


def _parsed(output: bytes, most: int, *, merged: bool) -> Change:
    numstat, _, patch = output.partition(b"\n\n")
    counts = NUMSTAT.findall(numstat.replace(b"-", b"0"))  # a binary file has dashes
    # At the end of a line, because half a URL would not be known for one and would keep its password.
    shown = patch if len(patch) <= most else patch[:most].rpartition(b"\n")[0]
    return Change(
        patch=shown.decode(errors="replace"),
        cut=len(shown) < len(patch),
        files=len(counts),
        added=sum(int(added) for added, _ in counts),
        removed=sum(int(removed) for _, removed in counts),
        merged=merged,
    )
