"""Runs the checks of an ended run again, outside any job."""

import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from superloop.engine.control import judge
from superloop.engine.control.change import POLL_SECONDS, change
from superloop.engine.engine import Engine
from superloop.engine.gate import checks
from superloop.engine.gate.shell import Shell
from superloop.model.agent import Usage
from superloop.model.checks import CheckReport
from superloop.model.ending import AttemptAborted
from superloop.model.errors import Problem
from superloop.model.run import Run
from superloop.process.sweep import sweep
from superloop.store.lease import Lease
from superloop.workflow import registry
from superloop.workspace import published
from superloop.workspace.git import Git

Say = Callable[[str], None]


def verify(engine: Engine, run: Run, say: Say) -> CheckReport:
    """Runs the checks, then any judge, on the run's branch as it is now, and stores the verdict."""
    workspace, usage = engine.workspace(run), Usage()
    in_place = workspace.checks_run_here(run.work.commit)
    asked = registry.view_of(run, engine.runs.journal(run.id)).judge
    with shell_of(run, say) as shell, ExitStack() as mirrors:
        if in_place or (workspace.exists and not run.work.branch):
            report = checks.check(shell, workspace, run.work.commit, _checks(run))
            source = None if in_place else workspace.history
        else:
            git = mirrors.enter_context(published.mirror(run.target, shell.git))
            report, source = (
                check_in_mirror(shell, git, published.tip(git, run.work.branch) or run.work.commit),
                git.git_dir,
            )
        if asked and report.passed:
            report, usage = judge.opinion(engine, shell, asked, report, source)

    def store(lease: Lease) -> None:
        lease.run.result.verdict = report
        lease.run.spending.usage += usage
        lease.log(f"Verified again: {'passed' if report.passed else 'failed'}.")
        if run.placement.node == engine.home.node:
            engine.write_folder(lease.run, lease.journal)

    while not change(engine, run.id, engine.runs.ticket(run.id), store):
        time.sleep(POLL_SECONDS)
    return report


def _checks(run: Run) -> list[str]:
    proposed = [result.command for result in run.result.gate.results] if run.result.gate else []
    return list(dict.fromkeys(c for c in [*run.settings.check, *proposed] if c not in run.settings.setup))


def check_in_mirror(shell: Shell, git: Git, commit: str) -> CheckReport:
    assert git.git_dir
    try:
        return checks.check_commit(shell, git.git_dir, commit, _checks(shell.run), shell.logs / "checkout")
    except checks.SetupFailed as error:
        return CheckReport(commit=commit, results=[error.result])


@contextmanager
def shell_of(run: Run, say: Say) -> Iterator[Shell]:
    mark = f"{run.placement.node}/command/{secrets.token_hex(4)}"
    with tempfile.TemporaryDirectory(prefix="superloop-") as logs:
        try:
            yield Shell(run, Path(logs), mark, say)
        except AttemptAborted as aborted:
            raise Problem(aborted.ending.detail) from None
        finally:
            sweep(mark)
