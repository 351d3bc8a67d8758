"""Finds the runs whose work a branch of a target has gained since some commit, whoever merged it."""

from functools import cached_property

from superloop.engine.engine import Engine
from superloop.model.delivery import DeliveryState
from superloop.model.run import Run
from superloop.store.runs import only_readable
from superloop.workspace import candidate
from superloop.workspace.commits import Commits
from superloop.workspace.git import Git
from superloop.workspace.repository import has_commit


class MergedRuns:
    """Answers for one mirror of a target, whose branches it takes to move only by `superloop merge`."""

    def __init__(self, engine: Engine, git: Git, location: str) -> None:
        self._engine, self._git, self._location = engine, git, location
        self._has_landed: dict[tuple[str, str], bool] = {}

    def since(self, start: str, branch: str, tip: str) -> list[Run]:
        """Lists the runs with checks whose work `tip` has and `start` lacks, oldest first."""
        git = self._git
        if start == tip:
            return []
        options = "--ignore-missing", "--no-show-signature", "--format=%H %B"
        words = {*git("log", *options, tip, "--not", start, "--").replace(",", " ").split()}
        branches = {*git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines()}
        changed = {*Commits(git).changed_files(start, tip)} if has_commit(git, start) else None

        def is_among_them(run: Run) -> bool:
            merged_as = run.result.merge.commit if run.result.merge else None
            if run.work.commit in words or merged_as in words:
                return True
            # A squash or a rebase by hand leaves only the changes to go by, and perhaps the run's id.
            has_branch = run.work.branch in branches
            seen = None if merged_as or has_branch else self._engine.runs.delivery(run.id)
            was_seen_merged = bool(seen and seen.state is DeliveryState.MERGED)
            if seen and was_seen_merged and not has_commit(git, run.work.commit):
                return seen.base_tip in words
            may_be = run.id in words or was_seen_merged or (has_branch and not merged_as)
            if not (may_be and self._landed(run, branch, tip, changed)):
                return False
            return changed is None or not candidate.was_merged(git, run, start)

        return [*filter(is_among_them, self._finished)]

    @cached_property
    def _finished(self) -> list[Run]:
        found = [
            run
            for run in only_readable(self._engine.runs.newest())
            if run.target.location == self._location and run.is_done and run.has_branch_with_work
            if run.checks or run.settings.hidden_check
        ]
        return found[::-1]

    def _landed(self, run: Run, branch: str, tip: str, changed: set[str] | None) -> bool:
        key, git = (run.id, branch), self._git
        if key not in self._has_landed:
            asked = "diff-tree", "-r", "--name-only", "--no-renames", "-z", run.work.base, run.work.commit
            own_files = (git.maybe(*asked, "--") or "").split("\0")
            if changed is not None and changed.isdisjoint(own_files):
                return False
            self._has_landed[key] = candidate.was_merged(git, run, tip)
        return self._has_landed[key]
