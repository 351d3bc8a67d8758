"""Asks targets, as they are now, whether anything of an ended run is kept only by superloop."""

from contextlib import ExitStack

from superloop.engine.control.merged_runs import MergedRuns
from superloop.engine.engine import Engine
from superloop.model.errors import Problem
from superloop.model.held_back import is_installed
from superloop.model.run import Run
from superloop.model.text import listing, one_line
from superloop.store.runs import only_readable
from superloop.workspace import candidate, published, remote
from superloop.workspace.git import Git
from superloop.workspace.repository import is_ancestor
from superloop.workspace.workspace import git_for

KEEPERS = ("refs/heads", "refs/tags", "refs/remotes")
"""What these refs reach is the user's. Those under `refs/superloop/` go with their run."""


class Holdings(ExitStack):
    """Use it in a `with` block. Each target is read once, so ask before anything is deleted."""

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine = engine
        self._tips: dict[str, dict[str, str]] = {}
        self._mirrors: dict[str, Git] = {}
        self._awaited: dict[str, dict[str, str]] = {}

    def last_copy(self, run: Run, *, with_refs: bool = True) -> str | None:
        """Says what would be lost with the run's workspace and, `with_refs`, its refs in the target."""
        workspace = self._engine.workspace(run)
        try:
            if why := workspace.unpublished(self._engine.runs.journal(run.id)):
                return why
            folder = workspace.git.folder
            left_out = workspace.left_out() if workspace.exists else []
            if files := [
                name for name in left_out if not is_installed(name, lambda f: (folder / f).exists())
            ]:
                return f"it has files that were left out of its branch: {listing(files)}"
            if run.work.ref:
                at_stake = with_refs or not published.has_ref(run, run.work.ref)
            else:
                at_stake = workspace.history.exists()
            if at_stake and not self._has_work_of(run):
                return "no branch of the target has its work"
        except Problem as error:
            return f"it cannot be told whether the target has its work ({one_line(str(error), 300)})"
        return None

    def waits_for_checks_of(self, run: Run, leaving: set[str]) -> str | None:
        """Returns an unmerged run, other than those `leaving`, whose merge is held to this run's checks."""
        location = run.target.location
        if not (run.is_done and run.has_branch_with_work):
            return None
        if location not in self._awaited:
            try:
                self._awaited[location] = self._awaited_runs(run, leaving)
            except Problem:  # nothing can be merged into a target that is gone
                self._awaited[location] = {}
        return self._awaited[location].get(run.id)

    def _awaited_runs(self, of_target: Run, leaving: set[str]) -> dict[str, str]:
        """Maps each merged run to one of the unmerged runs that started without its work."""
        runs, tips = self._engine.runs, self._tips_of(of_target)
        waiting = [
            run
            for run in only_readable(runs.newest())
            if run.target.location == of_target.target.location and run.into in tips
            if not (run.id in leaving or run.parent or run.successor or run.result.was_merged)
            if not run.status.final or (run.is_done and run.work.changed and run.work.branch in tips)
        ]
        if not waiting:
            return {}
        git, found, starts = self._mirror_of(of_target), dict[str, str](), set[tuple[str, str]]()
        merged = MergedRuns(self._engine, git, of_target.target.location)
        for run in waiting:
            start, into = run.work.started_from, run.into or ""
            if (start, into) in starts or (run.status.final and candidate.was_merged(git, run, tips[into])):
                continue
            starts.add((start, into))
            found |= {each.id: run.id for each in merged.since(start, into, tips[into])}
        return found

    def _has_work_of(self, run: Run) -> bool:
        work, runs = run.work, self._engine.runs
        if not work.changed or run.settings.in_place or (run.parent and work.commit == work.origin):
            return True
        tips = self._tips_of(run)
        if work.commit in tips.values():
            return True
        git = self._mirror_of(run)
        is_there = published.fetch_work(git, run, self._engine.workspace(run))
        if is_there and git("for-each-ref", "--count=1", "--contains", work.commit, *KEEPERS):
            return True
        if any(
            candidate.was_merged(git, run, tips[name]) for name in (run.into, work.branch) if name in tips
        ):
            return True
        # The work has gone into another run's, and that may since have been squashed.
        if run.successor and work.branch and (successor := runs.get_if_readable(run.successor)):
            return successor.work.changed and self._has_work_of(successor)
        parent = runs.get_if_readable(run.parent) if run.parent else None
        if parent and published.fetch_work(git, parent, self._engine.workspace(parent)):
            return is_ancestor(git, work.commit, parent.work.commit) and self._has_work_of(parent)
        return False

    def _tips_of(self, run: Run) -> dict[str, str]:
        location = run.target.location
        if location not in self._tips:
            self._tips[location] = remote.tips_of(location)
        return self._tips[location]

    def _mirror_of(self, run: Run) -> Git:
        location = run.target.location
        if location not in self._mirrors:
            self._mirrors[location] = self.enter_context(published.mirror(run.target, git_for(run)))
        return self._mirrors[location]
