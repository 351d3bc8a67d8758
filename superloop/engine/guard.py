"""The gate's second look: do the checks still pass with the guarded files as they were at the start?"""

from pathlib import PurePath

from superloop.engine import gate
from superloop.engine.shell import Shell
from superloop.model.checks import CheckResult, Guarded
from superloop.model.globs import matches
from superloop.model.guarded import MANIFESTS, Guard
from superloop.model.text import clip, plain
from superloop.record import seal
from superloop.workspace.git import Git
from superloop.workspace.workspace import Workspace

DIFF_BYTES = 3000


def look(shell: Shell, workspace: Workspace, commit: str, commands: list[str]) -> Guarded | None:
    """For work whose checks pass. None if it needs nobody's acceptance."""
    run = shell.run
    start, settings, target = f"{run.first_base or run.base}", run.settings, run.target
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
    if workspace.in_place:
        unrecorded = seal.broken(workspace.folder / seal.FILE, run.workspace, commands, settings.protect)
        suspects = [
            *dict.fromkeys([*suspects, *(f for f in unrecorded if not matches(f, settings.may_edit))])
        ]
    protected = any(matches(file, settings.protect) for file in suspects)
    if not suspects or not (commands or protected):
        return None
    failed, users_first = None, sorted(commands, key=lambda command: command not in settings.check)
    if workspace.in_place or not commands:
        finding = "There is no trying the checks without that change."
    elif failed := _first_failure(
        shell, workspace, commit, start, [*map(target.from_root, swapped)], users_first
    ):
        finding = f"With those as they were at the start, {failed.summary}."
    else:
        return None
    patch = workspace.patch(start, commit, [*map(target.from_root, suspects)]).decode(errors="replace")
    return Guarded(
        files=suspects,
        diff=clip(plain(patch), DIFF_BYTES),
        finding=finding,
        protected=protected,
        users_checks_hold=failed is not None and failed.command not in [*settings.check, *settings.setup],
    )


def _first_failure(
    shell: Shell, workspace: Workspace, commit: str, start: str, files: list[str], commands: list[str]
) -> CheckResult | None:
    """Manifests are swapped after `--setup`, which must still see a new dependency."""
    shell.say("Guarded files have changed. Checking again, with those as they were at the start.")
    early = workspace.blend(commit, start, [file for file in files if PurePath(file).name not in MANIFESTS])
    try:
        with gate.clean_checkout(shell, workspace.history, early, workspace.folder / "gate") as site:
            checkout = Git(workspace.folder / "gate" / shell.run.workspace.name)
            whole = workspace.blend(commit, start, files)
            checkout("fetch", "--quiet", "--no-tags", workspace.history, whole)
            checkout("read-tree", "--reset", "-u", whole)
            return next(
                (r for r in (shell.check(command, site) for command in commands) if not r.passed), None
            )
    except gate.SetupFailed as error:
        return error.result
