"""Keeps the work of a run that may move between nodes on its target, where the next node can find it."""

import time
from contextlib import suppress

from superloop.engine.hold import Hold
from superloop.model.role import Role
from superloop.model.run import Backup
from superloop.workspace.git import GitFailed

PUSH_SECONDS = 60
"""A job cannot be stopped while it pushes."""


def keep_up(hold: Hold) -> None:
    """After a commit. Until this succeeds, the run is tied to its node."""
    run = hold.run
    if run.backup and run.backup.commit != run.commit and hold.workspace.exists and not run.status.final:
        _push(hold, f"{hold.run.commit}")


class Snapshots:
    """Pushes a working agent's files now and then."""

    def __init__(self, hold: Hold, role: Role[object]) -> None:
        self._hold, self._role, self._last = hold, role, time.monotonic()

    def take_if_due(self) -> None:
        run, workspace, scope = self._hold.run, self._hold.workspace, self._role.scope
        if (
            not run.backup
            or not self._role.writes
            or time.monotonic() < self._last + run.settings.snapshot_interval
        ):
            return
        with suppress(GitFailed, OSError):  # the agent is moving the files about; the next one will do
            tree = workspace.tree_aside()
            written = workspace.changed_files(run.commit, tree)
            kept = [file for file in written if not scope or scope(run.target.from_folder(file))]
            tree = workspace.tree_of(workspace.blend(f"{run.commit}", tree, kept))
            if tree != workspace.tree_of(run.backup.commit):
                _push(self._hold, workspace.commit_tree(tree, [f"{run.commit}"], "Work in progress"))
        self._last = time.monotonic()


def discard(hold: Hold) -> None:
    """Once its branch holds the work. Redis hears first, or a successor would fetch a ref that is gone."""
    if hold.run.backup and hold.run.backup.ref:
        hold.run.backup = Backup(after=f"{hold.run.commit}", commit=f"{hold.run.commit}")
        hold.save()
        with suppress(GitFailed):
            hold.workspace.push(f"refs/superloop/{hold.run.id}/*:refs/superloop/{hold.run.id}/*", "--prune")


def _push(hold: Hold, commit: str) -> None:
    """No ref is ever moved, so a node that wakes up late overwrites nothing. Redis names the valid one."""
    run, ref = hold.run, f"refs/superloop/{hold.run.id}/{hold.lease.token}-{commit[:12]}"
    try:
        hold.workspace.push(f"{commit}:{ref}", seconds=PUSH_SECONDS)
    except GitFailed as error:
        hold.lease.say(f"The work so far could not be backed up to the target: {error}")
        return
    old, run.backup = run.backup, Backup(after=f"{run.commit}", commit=commit, ref=ref)
    hold.save()
    if old and old.ref not in (None, ref):
        with suppress(GitFailed):
            hold.workspace.push(f":{old.ref}", seconds=PUSH_SECONDS)
