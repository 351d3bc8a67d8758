"""What is done with a run that has ended: verify it again, merge it, clean up after it."""

import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from superloop.engine import control, gate, judge
from superloop.engine.engine import Engine
from superloop.engine.shell import Shell
from superloop.model.agent import Usage
from superloop.model.checks import CheckReport
from superloop.model.ending import Ended
from superloop.model.errors import BadInput, Problem
from superloop.model.run import Run
from superloop.model.status import Status
from superloop.process.sweep import sweep
from superloop.store.lease import Lease
from superloop.workspace import checkout, delivered
from superloop.workspace.git import Git, GitFailed

Say = Callable[[str], None]


def verify(engine: Engine, run: Run, say: Say) -> CheckReport:
    """Runs the checks, then any judge, on the run's branch as it is now, and stores the verdict."""
    workspace, usage = engine.workspace(run), Usage()
    asked = engine.workflows[run.settings.workflow].view(run, engine.runs.journal(run.id)).judge
    with _shell(run, say) as shell, ExitStack() as mirrors:
        if workspace.in_place or (workspace.exists and not run.branch):
            report = gate.check(shell, workspace, f"{run.commit}", _checks(run))
            source = None if workspace.in_place else workspace.history
        else:
            git = mirrors.enter_context(delivered.mirror(run.target))
            report, source = _check(shell, git, delivered.tip(git, run.branch) or f"{run.commit}"), git.folder
        if asked and report.passed:
            report, usage = judge.opinion(engine, shell, asked, report, source)

    def store(lease: Lease) -> None:
        lease.run.verdict = report
        lease.run.usage += usage
        lease.say(f"Verified again: {'passed' if report.passed else 'failed'}.")
        if run.node == engine.home.node:
            engine.write_folder(lease.run, lease.journal)

    while not control.change(engine, run.id, engine.runs.ticket(run.id), store):
        time.sleep(control.POLL_SECONDS)
    return report


def merge(run: Run, into: str | None, say: Say) -> str:
    """Returns what happened. The target changes only if the merged commit passes the checks."""
    if run.settings.in_place:
        raise BadInput(f"Run {run.id} worked in place, so there is nothing to merge.")
    if run.status is not Status.COMPLETED:
        raise BadInput(f"Run {run.id} is {run.status}. Only a COMPLETED run is merged.")
    if (branch := into or run.target.branch) is None:
        raise BadInput(f"Run {run.id} did not start from a branch. Name one with --into.")
    delivered.refuse_if_dirty(run.target, branch)
    with delivered.mirror(run.target) as git, _shell(run, say) as shell:
        old, new = delivered.merged(git, run, branch)
        if new == old:
            return f"{branch} already has all of {run.branch}."
        if not (report := _check(shell, git, new)).passed:
            say(report.complaint)
            raise Problem(f"{run.branch} fails its checks when merged into {branch}. Nothing was changed.")
        delivered.refuse_if_dirty(run.target, branch)
        delivered.advance(git, run.target, branch, new)
    return f"Merged {run.branch} into {branch}, which is now at {new[:8]}."


def unpublished(engine: Engine, run: Run) -> str | None:
    """What would be lost with the run's workspace, if anything."""
    workspace = engine.workspace(run)
    if workspace.in_place or not workspace.exists or not run.workspace.exists():
        return None
    try:
        if stranded := workspace.stranded():
            return f"it has work inside {stranded[0]}, which no branch holds"
        if run.changed and not run.branch:
            return "its work was never published"
        if workspace.tree_aside() != workspace.tree_of(run.commit):
            return "it has changes that are not on its branch"
        if any(step.in_flight and step.attempts[-1].writes for step in engine.runs.journal(run.id).values()):
            return "its last call was never committed"
    except GitFailed as error:
        return f"it cannot be inspected ({error})"
    return None


def clean(engine: Engine, run: Run, *, records: bool) -> None:
    """An in-place run's folder is never touched: only its private history goes."""
    checkout.remove(engine.home.work(run.id))
    if records:
        checkout.remove(run.run_dir)
        engine.runs.forget(run)


def _checks(run: Run) -> list[str]:
    proposed = [result.command for result in run.gate.results] if run.gate else []
    return list(dict.fromkeys(c for c in [*run.settings.check, *proposed] if c not in run.settings.setup))


def _check(shell: Shell, git: Git, commit: str) -> CheckReport:
    git("update-ref", "refs/heads/superloop-checked", commit)
    try:
        return gate.check_commit(shell, git.folder, commit, _checks(shell.run), shell.logs / "checkout")
    except gate.SetupFailed as error:
        return CheckReport(commit=commit, results=[error.result])


@contextmanager
def _shell(run: Run, say: Say) -> Iterator[Shell]:
    mark = f"{run.node}/command/{secrets.token_hex(4)}"
    with tempfile.TemporaryDirectory(prefix="superloop-") as logs:
        try:
            yield Shell(run, Path(logs), mark, say)
        except Ended as ended:
            raise Problem(ended.ending.detail) from None
        finally:
            sweep(mark)
