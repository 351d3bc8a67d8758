"""Runs the checks of an ended run again, outside any job."""

import secrets
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from superloop.engine.control import judge
from superloop.engine.control.change import change_ended
from superloop.engine.engine import Engine
from superloop.engine.gate import checks, hidden
from superloop.engine.gate.shell import Shell
from superloop.model.agent import Usage
from superloop.model.checks import CheckReport
from superloop.model.ending import AttemptAborted
from superloop.model.errors import Problem
from superloop.model.journal import Journal
from superloop.model.judging import starts_of
from superloop.model.run import Run
from superloop.model.text import ForPerson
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
    journal = engine.runs.journal(run.id)
    asked = registry.view_of(run, journal).judge
    with shell_of(run, journal, say) as shell, ExitStack() as mirrors:
        if in_place or (workspace.exists and not run.work.branch):
            report = _check(
                shell, lambda own, commands: checks.check(own, workspace, run.work.commit, commands)
            )
            source = None if in_place else workspace.history
        else:
            git = mirrors.enter_context(published.mirror(run.target, shell.git))
            report = check_in_mirror(shell, git, published.tip(git, run.work.branch) or run.work.commit)
            source = git.git_dir
        if asked and report.passed:
            report, usage = judge.opinion(engine, shell, asked, report, source)

    def store(lease: Lease) -> None:
        lease.run.result.verdict = report
        lease.run.spending.usage += usage
        lease.log(f"Verified again: {'passed' if report.passed else 'failed'}.")

    change_ended(engine, run.id, store)
    return report


def checks_of(run: Run) -> list[str]:
    return [*dict.fromkeys([*run.settings.check, *run.proposed_checks])]


def _check(shell: Shell, check: hidden.Check, visible: CheckReport | None = None) -> CheckReport:
    """Runs the visible checks and then the hidden ones. The caller is a person, who may see both."""
    report = (visible or check(shell, checks_of(shell.run))).brief
    gate = shell.run.result.gate
    reported = {result.command for result in gate.results if not result.lost} if gate else set()
    for result in report.results:
        if result.passed and result.command in reported and result.tests and result.tests.report_missing:
            report = report.objecting(result.lost)
    report, results = hidden.run(shell, report, check)
    for result in results:
        shell.log(ForPerson(f"Hidden: {result.summary}." + ("" if result.passed else f"\n{result.output}")))
    return report


def check_in_mirror(shell: Shell, git: Git, commit: str, visible: CheckReport | None = None) -> CheckReport:
    """Runs the checks on a commit of a mirror, or only the hidden ones if `visible` has the others."""
    source, scratch = git.git_dir, shell.logs / "checkout"
    assert source
    try:
        return _check(
            shell, lambda own, commands: checks.check_commit(own, source, commit, commands, scratch), visible
        )
    except checks.SetupFailed as error:
        return CheckReport(commit=commit, results=[error.result])


@contextmanager
def shell_of(run: Run, journal: Journal, say: Say) -> Iterator[Shell]:
    mark = f"{run.placement.node}/command/{secrets.token_hex(4)}"
    with tempfile.TemporaryDirectory(prefix="superloop-") as logs:
        try:
            yield Shell(run, Path(logs), mark, say, starts=starts_of(journal, run.settings, run.work.base))
        except AttemptAborted as aborted:
            raise Problem(aborted.ending.detail) from None
        finally:
            sweep(mark)
