"""Pushes a run's work to its target repository, so that another node can take the run over."""

import time
from contextlib import suppress

from superloop.engine.job import own_code
from superloop.engine.job.context import JobContext
from superloop.model.run_parts import Backup
from superloop.workflow.role import Role
from superloop.workspace import delivery
from superloop.workspace.git import GitFailed, GitStopped
from superloop.workspace.workspace import Workspace


def push_if_behind(context: JobContext) -> None:
    """Backs up a new commit. Until this succeeds, the run is tied to its node."""
    run, backup = context.run, context.run.placement.backup
    if backup and backup.commit != run.work.commit and context.workspace.exists and not run.status.final:
        _push(context, run.work.commit)


class Snapshots:
    """Pushes a working agent's files now and then."""

    def __init__(self, context: JobContext, role: Role[object]) -> None:
        self._context, self._role, self._last = context, role, time.monotonic()

    def take_if_due(self) -> None:
        run, workspace, role = self._context.run, self._context.workspace, self._role
        backup, commit = run.placement.backup, run.work.commit
        if not backup or not role.writes or time.monotonic() < self._last + run.settings.snapshot_interval:
            return
        with suppress(
            GitFailed, GitStopped, OSError
        ):  # the agent is moving the files about; the next one will do
            tree = workspace.tree_aside()
            changed = workspace.commits.changed_files(commit, tree)
            with own_code.watched(self._context, "scope"):
                kept = [file for file in changed if role.may_write(run.target.from_folder(file))]
            tree = workspace.commits.mixed_tree(commit, tree, kept)
            if tree != workspace.tree_of(backup.commit):
                _push(self._context, workspace.commit_tree(tree, [commit], "Work in progress"))
        self._last = time.monotonic()


def discard(context: JobContext, workspace: Workspace) -> None:
    """Deletes the backups once the branch holds the work.

    Redis hears of it first, or a successor would fetch a ref that is gone.
    """
    run, placement = context.run, context.run.placement
    if placement.backup and placement.backup.ref:
        placement.backup = Backup(after=run.work.commit, commit=run.work.commit)
        context.save()
        with suppress(GitFailed, GitStopped):
            delivery.push(
                workspace.repo,
                run.target.location,
                f"refs/superloop/{run.id}/*:refs/superloop/{run.id}/*",
                "--prune",
            )


def _push(context: JobContext, commit: str) -> None:
    """Pushes `commit` to a new ref, and deletes the previous one.

    No ref is ever moved, so a node that wakes up late overwrites nothing. Redis names the valid one.
    """
    run, placement = context.run, context.run.placement
    ref = f"refs/superloop/{run.id}/{context.lease.token}-{commit[:12]}"
    try:
        delivery.push_commit(context.workspace.repo, run, commit, ref)
    except GitFailed as error:
        context.lease.log(f"The work so far could not be backed up to the target: {error}")
        return
    old, placement.backup = placement.backup, Backup(after=run.work.commit, commit=commit, ref=ref)
    context.save()
    if old and old.ref not in (None, ref):
        with suppress(GitFailed, GitStopped):
            delivery.push(context.workspace.repo, run.target.location, f":{old.ref}")
