"""Defines the places in which checks run: a run's workspace, a mirror of the target, or a plain folder."""

from abc import ABC, abstractmethod
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from superloop.checks import checkout, conflicts
from superloop.checks.checkout import Checkout
from superloop.checks.exec_env import of_workspace
from superloop.checks.shell import Shell
from superloop.model.checks import CheckReport, CheckResult
from superloop.model.judging import judged
from superloop.model.run import Run
from superloop.model.settings import SANDBOX_KEYS
from superloop.model.text import listing
from superloop.process.command import ExecEnv
from superloop.workspace import fingerprints, python
from superloop.workspace.clone import Clone
from superloop.workspace.commits import Commits
from superloop.workspace.git import Git
from superloop.workspace.workspace import Workspace

CHECKOUT_KEYS = {"setup", "copy_globs", "test_report", "pass_env", "sandbox", *SANDBOX_KEYS}
"""Runs that agree on these settings can share a checkout, and the results of a command in it."""


class Site(ABC):
    commits: Commits | None = None
    """The history that the commits come from. A plain folder has none."""

    @abstractmethod
    def run(
        self, shell: Shell, commit: str, commands: list[str], tree: str | None = None
    ) -> list[CheckResult]:
        """Runs checks on a commit. If there is a `tree`, its files are put in place after the setup."""

    def run_apart(self, shell: Shell, commit: str, commands: list[str]) -> list[CheckResult]:
        """Runs checks where no other check sees what they leave behind."""
        return self.run(shell, commit, commands)

    def is_live(self, commit: str) -> bool:
        """Returns True if the checks run in the user's own folder, where no file can be swapped."""
        return False

    def unrecorded_changes(self, commands: list[str]) -> list[str]:
        """Lists the guarded files that have changed in a way that the history does not show."""
        return []

    def objections(self) -> list[str]:
        """Says why the work cannot be delivered, whatever its checks would say."""
        return []

    def explain(self, shell: Shell, report: CheckReport) -> list[str]:
        """Says what the site knows about why a check has failed."""
        return []


class WorkspaceSite(Site):
    """Checks a run's work in a clean checkout of its history or, for an in-place run, in its folder."""

    def __init__(self, run: Run, workspace: Workspace) -> None:
        self._run, self._workspace = run, workspace
        self.commits = workspace.commits

    def run(
        self, shell: Shell, commit: str, commands: list[str], tree: str | None = None
    ) -> list[CheckResult]:
        workspace = self._workspace
        if self.is_live(commit):
            return shell.check_all(commands, of_workspace(shell.run, workspace, shell.mark), None)
        with checkout.clean(shell, workspace.history, commit, workspace.folder / "gate", tree) as made:
            return made.check(shell, commands)

    def is_live(self, commit: str) -> bool:
        return self._workspace.checks_run_here(commit)

    def unrecorded_changes(self, commands: list[str]) -> list[str]:
        return self._workspace.unrecorded_changes(commands)

    def objections(self) -> list[str]:
        left_over = conflicts.left_over(self._run, self._workspace.repo, self._run.work.commit)
        return [left_over] if left_over else self._workspace.undeliverable()

    def explain(self, shell: Shell, report: CheckReport) -> list[str]:
        """A check may pass for the agent because of files that the commit lacks."""
        workspace = self._workspace
        if not isinstance(workspace, Clone) or not report.failed or not report.failed[0].exit_code:
            return []
        extras = workspace.left_out() + python.installed_in(workspace.venv)
        if not extras:
            return []
        try:
            passes = shell.once(
                report.failed[0].command, of_workspace(shell.run, workspace, shell.mark)
            ).passed
        finally:
            workspace.rewind()
        hint = (
            "It passes in the workspace but not in a clean checkout, "
            f"which lacks these ignored, held-back or installed files: {listing(extras)}. "
            "Commit what the work needs, or have it made by --setup or --copy."
        )
        return [hint] if passes else []


@dataclass
class FolderSite(Site):
    """Checks a folder as it is now. Its guarded files are known only by their fingerprints."""

    exec_env: ExecEnv
    fingerprint_file: Path | None

    def run(
        self, shell: Shell, commit: str, commands: list[str], tree: str | None = None
    ) -> list[CheckResult]:
        return shell.check_all(commands, self.exec_env, None)

    def is_live(self, commit: str) -> bool:
        return True

    def unrecorded_changes(self, commands: list[str]) -> list[str]:
        if not (self.fingerprint_file and self.fingerprint_file.exists()):
            return []
        return fingerprints.changed_files(self.fingerprint_file, self.exec_env.cwd, commands)


Key = tuple[str, str | None, str]
"""A commit, the tree that is put over it, and the kind of checkout."""


@dataclass
class RepositorySite(Site):
    """Checks the commits of one of our own repositories for any number of runs.

    It remembers results and keeps checkouts open, so that runs share what they can. `close` removes those.
    """

    git: Git
    _results: dict[Key, dict[str, CheckResult]] = field(default_factory=lambda: defaultdict(dict))
    _checkouts: dict[Key, Checkout] = field(default_factory=dict)
    _cleanup: ExitStack = field(default_factory=ExitStack)

    def __post_init__(self) -> None:
        assert self.git.git_dir
        self._source, self.commits = self.git.git_dir, Commits(self.git)

    def run(
        self, shell: Shell, commit: str, commands: list[str], tree: str | None = None
    ) -> list[CheckResult]:
        key = commit, tree, _kind_of_checkout(shell.run)
        known = self._results[key]
        to_run, reused = [*commands], list[CheckResult]()
        # A command may need what an earlier one builds, so only those at the end can be left out.
        while to_run and to_run[-1] in known:
            result = _judged_again(shell, known[to_run[-1]])
            if not (result.passed or shell.starts is None):
                break
            reused.insert(0, result)
            to_run.pop()
        if not to_run:
            return reused
        if key not in self._checkouts:
            scratch = shell.logs / f"checkout-{len(self._checkouts)}"
            made = checkout.clean(shell, self._source, commit, scratch, tree, is_shared=True)
            self._checkouts[key] = self._cleanup.enter_context(made)
        results = self._checkouts[key].check(shell, to_run)
        known |= {result.command: result for result in results}
        return [*results, *reused]

    def run_apart(self, shell: Shell, commit: str, commands: list[str]) -> list[CheckResult]:
        with checkout.clean(shell, self._source, commit, shell.logs / "checkout") as made:
            return made.check(shell, commands)

    def close(self) -> None:
        self._checkouts.clear()
        self._cleanup.close()


def _kind_of_checkout(run: Run) -> str:
    place = run.target.folder, run.placement.path, run.placement.import_paths
    return repr((place, run.settings.model_dump(include=CHECKOUT_KEYS)))


def _judged_again(shell: Shell, result: CheckResult) -> CheckResult:
    """Compares another run's result with this run's baseline, under this run's settings."""
    if shell.starts is None:
        return result
    bare = result.model_copy(update={"tests": None})
    return judged(bare, shell.starts.get(result.command), shell.run.settings)
