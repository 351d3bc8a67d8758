"""Carries out `superloop result`: judges an ended run's branch, or its folder, as it is now."""

from contextlib import ExitStack, closing
from pathlib import Path

from superloop.checks.exec_env import of_workspace
from superloop.checks.shell import Shell
from superloop.checks.sites import FolderSite, RepositorySite, WorkspaceSite
from superloop.engine.control import hand_kept, judge
from superloop.engine.control.change import change_ended
from superloop.engine.control.recheck import Rechecker, Say, accepted_in, refusing_guarded, shell_of
from superloop.engine.control.run_lock import locked
from superloop.engine.engine import Engine
from superloop.model.agent import Usage
from superloop.model.checks import CheckReport
from superloop.model.run import Run
from superloop.store.lease import Lease
from superloop.workflow import registry
from superloop.workspace import bases, fingerprints, published
from superloop.workspace.git import Git
from superloop.workspace.repository import is_ancestor


def verify(engine: Engine, run: Run, say: Say) -> CheckReport:
    """Runs the checks, then any judge, and stores the verdict."""
    usage = Usage()
    with locked(engine, run, say) as run, shell_of(run, say) as shell, ExitStack() as cleanup:
        source: Path | None = None
        if run.settings.in_place:
            report = _of_folder(engine, shell)
        else:
            git = _repository_with_work(engine, shell, cleanup)
            report, source = _of_branch(engine, shell, git), git.git_dir
        asked = registry.view_of(run, engine.runs.journal(run.id)).judge
        if asked and report.passed:
            report, usage = judge.opinion(engine, shell, asked, report, source)

        def store(lease: Lease) -> None:
            lease.run.result.verdict = report
            lease.run.spending.usage += usage
            lease.log(f"Verified again: {'passed' if report.passed else 'failed'}.")

        change_ended(engine, run.id, store)
    return report


def _of_folder(engine: Engine, shell: Shell) -> CheckReport:
    run, workspace = shell.run, engine.workspace(shell.run)
    exec_env = of_workspace(run, workspace, shell.mark)
    if run.manual_dir and not run.started_at:  # the queue has never worked on it
        return refusing_guarded(hand_kept.verdict(shell, exec_env, run.manual_dir))
    cleaned = FolderSite(exec_env, workspace.folder / fingerprints.FILE)
    site = WorkspaceSite(run, workspace) if workspace.exists else cleaned
    accepted = accepted_in(run, site.commits, run.work.commit)
    return Rechecker(engine, shell, site).own(run, run.work.commit, run.work.base, accepted)


def _repository_with_work(engine: Engine, shell: Shell, cleanup: ExitStack) -> Git:
    run, workspace = shell.run, engine.workspace(shell.run, shell.git)
    if workspace.exists and not run.work.branch:
        return workspace.repo
    git = cleanup.enter_context(published.mirror(run.target, shell.git))
    if not published.tip(git, run.work.branch):
        published.fetch_work(git, run, workspace)
    return git


def _of_branch(engine: Engine, shell: Shell, git: Git) -> CheckReport:
    """If somebody has merged the base branch into the run's, the work is measured from there."""
    run = shell.run
    tip, base = run.work.commit, run.work.base
    if run.work.branch:
        tip = published.tip(git, run.work.branch) or tip
    merged = bases.newest_in(git, tip, bases.tips(git, run.target, fetch=False))
    if merged and not (is_ancestor(git, merged, base) or is_ancestor(git, run.work.commit, merged)):
        base = merged
    with closing(RepositorySite(git)) as site:
        return Rechecker(engine, shell, site).own(run, tip, base, accepted_in(run, site.commits, tip))
