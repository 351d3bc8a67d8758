"""Runs a run's checks on what will be delivered: a clean checkout of one commit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from superloop.engine.gate.exec_env import of_scratch, of_workspace
from superloop.engine.gate.shell import Shell
from superloop.model.checks import CheckReport, CheckResult
from superloop.model.judging import with_unmatched
from superloop.model.run import Run
from superloop.model.text import listing
from superloop.process.command import ExecEnv
from superloop.process.disk import remove, remove_soon
from superloop.workspace import checkout, confinement, copies, python
from superloop.workspace.clone import Clone
from superloop.workspace.excludes import exclude, literal
from superloop.workspace.git import Git
from superloop.workspace.restore import RestorePoint
from superloop.workspace.workspace import Workspace, branch_of


class SetupFailed(Exception):
    def __init__(self, result: CheckResult) -> None:
        super().__init__(f"The setup command {result.summary}.\n\n{result.output}")
        self.result = result


@contextmanager
def clean_checkout(shell: Shell, source: Path, commit: str, scratch: Path) -> Iterator[ExecEnv]:
    """Checks a commit of `source` out into a scratch folder, and applies `--copy` and `--setup`."""
    run = shell.run
    git = shell.git.at(scratch / run.placement.workspace.name)
    remove(scratch)
    try:
        checkout.make(git, source, commit, run.target, branch_of(run))
        copied = copies.copy_in(git, run.target, copies.of_settings(run.target, run.settings))
        exclude(git.folder / ".git", map(literal, copied))
        _make_venv(run, venv := scratch / "venv.superloop")
        yield _set_up(shell, of_scratch(run, git.folder, venv, source, shell.mark))
    finally:
        if shell.trash and not run.settings.hidden_check:  # no agent is to find what those have written
            remove_soon(scratch, shell.trash)
        else:
            remove(scratch)


def set_up_workspace(shell: Shell, workspace: Workspace) -> None:
    _make_venv(shell.run, workspace.venv)
    _set_up(shell, workspace_env(shell, workspace))


def _make_venv(run: Run, venv: Path) -> None:
    """Makes the run's venv. Only an in-place run writes where the user's Python may import from."""
    is_exposed = run.settings.sandbox and run.settings.in_place
    python.shadow_venv(run.placement.path, venv, confinement.of_tools(run) if is_exposed else None)


def _set_up(shell: Shell, exec_env: ExecEnv) -> ExecEnv:
    if failed := shell.set_up(exec_env):
        raise SetupFailed(failed)
    return exec_env


def workspace_env(shell: Shell, workspace: Workspace) -> ExecEnv:
    return of_workspace(shell.run, workspace, shell.mark)


def git_in(shell: Shell, scratch: Path, exec_env: ExecEnv) -> Git:
    """Returns git for a clean checkout. Commands have run there, so it runs in their sandbox."""
    return shell.git.at(scratch / shell.run.placement.workspace.name).inside(exec_env.sandbox)


def check_commit(shell: Shell, source: Path, commit: str, commands: list[str], scratch: Path) -> CheckReport:
    if not commands:
        return CheckReport(commit=commit, results=[])
    with clean_checkout(shell, source, commit, scratch) as exec_env:
        files = RestorePoint(git_in(shell, scratch, exec_env))
        return report_of(shell, commit, shell.check_all(commands, exec_env, files))


def report_of(shell: Shell, commit: str, results: list[CheckResult]) -> CheckReport:
    return CheckReport(commit=commit, results=with_unmatched(results, shell.starts or {}, shell.run.settings))


def check(shell: Shell, workspace: Workspace, commit: str, commands: list[str]) -> CheckReport:
    """Runs checks on a clean checkout of `commit`, or in an in-place run's folder, which is its work."""
    if workspace.checks_run_here(commit):
        return report_of(shell, commit, shell.check_all(commands, workspace_env(shell, workspace), None))
    return check_commit(shell, workspace.history, commit, commands, workspace.folder / "gate")


def check_work(shell: Shell, workspace: Workspace, commit: str, commands: list[str]) -> CheckReport:
    """Checks the work, and says why if it fails for a reason that its author cannot see."""
    if objections := workspace.undeliverable():
        return CheckReport(commit=commit, results=[], objections=objections)
    try:
        report = check(shell, workspace, commit, commands)
    except SetupFailed as error:
        objection = "That is a setup command, run in a clean checkout of the work."
        return CheckReport(commit=commit, results=[error.result], objections=[objection])
    return report.model_copy(update={"objections": _only_in_workspace(shell, workspace, report)})


def _only_in_workspace(shell: Shell, workspace: Workspace, report: CheckReport) -> list[str]:
    if not isinstance(workspace, Clone) or not report.failed or not report.failed[0].exit_code:
        return []
    extras = workspace.left_out() + python.installed_in(workspace.venv)
    if not extras:
        return []
    try:
        passes = shell.once(report.failed[0].command, workspace_env(shell, workspace)).passed
    finally:
        workspace.rewind()
    hint = (
        "It passes in the workspace but not in a clean checkout, "
        f"which lacks these ignored, held-back or installed files: {listing(extras)}. "
        "Commit what the work needs, or have it made by --setup or --copy."
    )
    return [hint] if passes else []
