"""Makes what checks run on: a clean checkout of one commit, with `--copy` and `--setup` applied."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from superloop.checks.exec_env import of_scratch, of_workspace
from superloop.checks.shell import Shell
from superloop.model.checks import CheckResult
from superloop.model.run import Run
from superloop.process.command import ExecEnv
from superloop.process.disk import remove, remove_soon
from superloop.workspace import checkout, confinement, copies, python
from superloop.workspace.excludes import exclude, literal
from superloop.workspace.git import Git
from superloop.workspace.restore import RestorePoint
from superloop.workspace.workspace import Workspace, branch_of


class SetupFailed(Exception):
    def __init__(self, result: CheckResult) -> None:
        super().__init__(f"The setup command {result.summary}.\n\n{result.output}")
        self.result = result


@dataclass
class Checkout:
    exec_env: ExecEnv
    git: Git
    """Commands have run in the checkout, so this git runs in their sandbox."""
    is_shared: bool
    """If true, several runs may check here in turn."""
    _as_set_up: tuple[RestorePoint, set[str]] | None = None

    def check(self, shell: Shell, commands: list[str]) -> list[CheckResult]:
        """Runs checks. They never see the files that those of an earlier call have made."""
        if self._as_set_up:
            files, untracked = self._as_set_up
            files.remove_all_but(untracked)
        else:
            files = RestorePoint(self.git)
            self._as_set_up = files, files.untracked() if self.is_shared else set()
        return shell.check_all(commands, self.exec_env, files)


@contextmanager
def clean(
    shell: Shell,
    source: Path,
    commit: str,
    scratch: Path,
    tree: str | None = None,
    *,
    is_shared: bool = False,
) -> Iterator[Checkout]:
    """Checks a commit of `source` out below `scratch`.

    A `tree`, which has the guarded files as they were, replaces its files after the setup.
    """
    run = shell.run
    git = shell.git.at(scratch / run.placement.workspace.name)
    if tree:
        shell.log("Guarded files have changed. Checking again, with those as they were at the start.")
    remove(scratch)
    try:
        checkout.make(git, source, commit, run.target, branch_of(run))
        copied = copies.copy_in(git, run.target, copies.of_settings(run.target, run.settings))
        exclude(git.folder / ".git", map(literal, copied))
        _make_venv(run, venv := scratch / "venv.superloop")
        exec_env = _set_up(shell, of_scratch(run, git.folder, venv, source, shell.mark))
        git = git.inside(exec_env.sandbox)
        if tree:
            git("read-tree", "--reset", "-u", tree)
        yield Checkout(exec_env, git, is_shared)
    finally:
        if shell.trash and not run.settings.hidden_check:  # no agent is to find what those have written
            remove_soon(scratch, shell.trash)
        else:
            remove(scratch)


def set_up_workspace(shell: Shell, workspace: Workspace) -> None:
    _make_venv(shell.run, workspace.venv)
    _set_up(shell, of_workspace(shell.run, workspace, shell.mark))


def _make_venv(run: Run, venv: Path) -> None:
    """Makes the run's venv. Only an in-place run writes where the user's Python may import from."""
    is_exposed = run.settings.sandbox and run.settings.in_place
    python.shadow_venv(run.placement.path, venv, confinement.of_tools(run) if is_exposed else None)


def _set_up(shell: Shell, exec_env: ExecEnv) -> ExecEnv:
    if failed := shell.set_up(exec_env):
        raise SetupFailed(failed)
    return exec_env
