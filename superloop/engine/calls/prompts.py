"""Writes a call's prompt: the role's template, the ground rules and, on a retry, the resume prompt."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jinja2

from superloop.browser import chromium
from superloop.model.checks import CheckReport
from superloop.model.ending import Cause
from superloop.model.journal import Journal, Step
from superloop.model.run import Run
from superloop.model.text import clip, plain
from superloop.record import drift, page
from superloop.record.manual import ManualRun
from superloop.workflow import registry
from superloop.workflow.prompts import template_of, templates
from superloop.workflow.requests import AskAgent
from superloop.workflow.role import Role
from superloop.workflow.view import Judge
from superloop.workspace import child_refs
from superloop.workspace.commits import DIFF
from superloop.workspace.workspace import Workspace

DIFF_BYTES = 60_000
USUAL_PROGRAMS = [
    *("python", "python3", "pytest", "tox", "uv", "poetry", "node", "npm", "pnpm", "yarn", "bun", "deno"),
    *("go", "cargo", "java", "mvn", "gradle", "dotnet", "ruby", "bundle", "php", "composer", "swift"),
    *("make", "just", "cmake", "cc", "git", "curl", "jq"),
]


def for_step(
    run: Run,
    journal: Journal,
    workspace: Workspace,
    request: AskAgent,
    schema: str | None,
    notes: list[str],
    find: Callable[[str], Run],
) -> str:
    """`find` returns one of the run's children."""
    step = journal[request.name]
    # A call that never reached the model leaves nothing to tell of.
    earlier = [a for a in step.attempts[:-1] if a.ending and a.ending.cause is not Cause.CONVERSATION_LOST]
    has_written = any(attempt.writes for other in journal.values() for attempt in other.attempts[:1])
    return _call(
        run,
        request.role,
        **request.inputs,
        diff_of=lambda child, most=DIFF_BYTES: _diff_of(workspace, find(child.id), most),
        schema=schema,
        old_notes=notes[: run.notes_heard],
        notes=notes[run.notes_heard :],
        record=run.record,
        step=step,
        earlier=earlier,
        finished=[other.name for other in journal.values() if other.done],
        inherited=run.work.changed and not (has_written or run.round or run.children),
        round_start=run.work.round_start,
        handed_over=run.manual_dir is not None,
        drift=partial(_drift, run, workspace, step),
        diff=partial(_diff, run, workspace),
    )


def for_judge(
    run: Run, judge: Judge, schema: str | None, notes: list[str], gate: CheckReport, patch: bytes
) -> str:
    afresh = dict.fromkeys(["old_notes", "earlier", "inherited", "handed_over"])
    diff = partial(_readable, patch)
    return _call(run, judge.role, **judge.inputs, **afresh, notes=notes, gate=gate, schema=schema, diff=diff)


def for_successor(run: ManualRun, folder: Path) -> str:
    """Writes the resume prompt of a manual run, which an agent works on outside the queue."""
    found = drift.compare(run, folder, drift.modified_since(folder, run.created_at))
    return _template("manual.md.j2").render(record=run, folder=folder, drift=lambda: found)


def compile_for(role: Role[Any]) -> None:
    """Compiles now the templates that a call in this role would compile."""
    environment = _template("call.md.j2", *role.folders).environment
    for name in environment.list_templates(extensions=["j2"]):
        environment.get_template(name)


def _call(run: Run, role: Role[Any], /, **inputs: object) -> str:
    options = registry.options_of(run.settings)
    template = _template("call.md.j2", *role.folders)
    return template.render(
        **inputs,
        own_template=template_of(role, template.environment),
        role=role,
        goal=run.goal,
        settings=run.settings,
        options=options,
        has_browser=lambda: chromium.is_installed(run.placement.path),
        programs=lambda: [name for name in USUAL_PROGRAMS if shutil.which(name, path=run.placement.path)],
    )


def _template(name: str, *folders: Path) -> jinja2.Template:
    environment = templates(*folders, Path(__file__).with_name("templates"))
    environment.filters |= {"checkpoint_line": page.checkpoint_line, "error_line": page.error_line}
    return environment.get_template(name)


def _diff(run: Run, workspace: Workspace, since: str | None = None, files: list[str] | None = None) -> str:
    """Returns the work since the run's base or `since`, in all files or only in `files`."""
    options = ("--stat", "--patch")
    if files is None:
        return _readable(workspace.diff(*options, since=since))
    from_root = [*map(run.target.from_root, files)]
    return _readable(workspace.commits.patch(since or run.work.base, run.work.commit, from_root, *options))


def _diff_of(workspace: Workspace, child: Run, most: int) -> str:
    commit = child_refs.fetch(workspace.repo, child)
    return clip(
        _readable(workspace.repo.raw(*DIFF, "--stat", "--patch", child.work.base, commit, "--")), most
    )


def _readable(patch: bytes) -> str:
    return clip(plain(patch.decode(errors="replace")), DIFF_BYTES)


def _drift(run: Run, workspace: Workspace, step: Step) -> drift.Drift:
    folder, tree = run.placement.workspace / run.target.folder, step.attempts[-1].tree
    changed = {
        *map(run.target.from_folder, workspace.commits.changed_files(run.work.base, tree or run.work.commit))
    }
    if run.manual_dir:
        changed.update(drift.modified_since(folder, run.created_at))
    return drift.compare(run.record, folder, sorted(changed))
