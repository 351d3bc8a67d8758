"""Finds out whether the checks still pass with the guarded files (such as tests) as they were at first."""

from pathlib import PurePath

from superloop.engine.gate import checks
from superloop.engine.gate.shell import Shell
from superloop.model.checks import CheckResult, Guarded
from superloop.model.globs import matches
from superloop.model.guarded import MANIFESTS, Guard
from superloop.model.text import clip, plain, printable
from superloop.workspace.workspace import Workspace

DIFF_BYTES = 3000


def find_weakening(shell: Shell, workspace: Workspace, commit: str, commands: list[str]) -> Guarded | None:
    """Reports the guarded files that passing work has changed, or None if nobody needs to accept them."""
    run = shell.run
    start, settings, target = run.work.first_base or run.work.base, run.settings, run.target
    if not commands and not settings.protect:
        return None
    guard = Guard(
        commands,
        settings.protect,
        settings.may_edit,
        at_start=set(map(target.from_folder, workspace.files(start))),
        before=lambda file: workspace.text(start, target.from_root(file)),
        after=lambda file: workspace.text(commit, target.from_root(file)),
    )
    suspects, swapped = guard.changes([*map(target.from_folder, workspace.changed_files(start, commit))])
    unrecorded = [
        file for file in workspace.unrecorded_changes(commands) if not matches(file, settings.may_edit)
    ]
    suspects = [*dict.fromkeys([*suspects, *unrecorded])]
    protected = any(matches(file, settings.protect) for file in suspects)
    if not suspects or not (commands or protected):
        return None
    failed, users_first = None, sorted(commands, key=lambda command: command not in settings.check)
    if workspace.checks_run_here(commit) or not commands:
        finding = "There is no trying the checks without that change."
    elif failed := _first_failure(
        shell, workspace, commit, start, [*map(target.from_root, swapped)], users_first
    ):
        finding = f"With those as they were at the start, {failed.summary}."
    else:
        return None
    patch = workspace.patch(start, commit, [*map(target.from_root, suspects)]).decode(errors="replace")
    return Guarded(
        files=[*map(printable, suspects)],
        diff=clip(plain(patch), DIFF_BYTES),
        finding=finding,
        protected=protected,
        users_checks_hold=failed is not None and failed.command not in [*settings.check, *settings.setup],
    )


def _first_failure(
    shell: Shell, workspace: Workspace, commit: str, start: str, files: list[str], commands: list[str]
) -> CheckResult | None:
    """Runs the checks with `files` as they were at `start`, and returns the first failure.

    Manifests are swapped after `--setup`, which must still see a new dependency.
    """
    shell.log("Guarded files have changed. Checking again, with those as they were at the start.")
    early = workspace.mixed_commit(
        commit, start, [file for file in files if PurePath(file).name not in MANIFESTS]
    )
    try:
        with checks.clean_checkout(shell, workspace.history, early, workspace.folder / "gate") as exec_env:
            checkout = shell.git.at(workspace.folder / "gate" / shell.run.placement.workspace.name)
            checkout("read-tree", "--reset", "-u", workspace.mixed_tree(commit, start, files))
            return next(
                (r for r in (shell.check(command, exec_env) for command in commands) if not r.passed), None
            )
    except checks.SetupFailed as error:
        return error.result
