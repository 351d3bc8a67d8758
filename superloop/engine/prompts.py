"""Writes a call's prompt: the role's template, the house rules and, on a later attempt, the resume prompt."""

from functools import cache, partial
from pathlib import Path

import jinja2

from superloop.engine.hold import Hold
from superloop.engine.moves import AskAgent
from superloop.model.checks import CheckReport
from superloop.model.ending import Cause
from superloop.model.journal import Step
from superloop.model.run import Run
from superloop.model.text import clip, listing, one_line, plain
from superloop.model.view import Judge
from superloop.record import page, reality
from superloop.record.kept import Kept

DIFF_BYTES = 60_000


@cache
def templates(folder: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, Path(__file__).with_name("templates")]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"clip": clip, "one_line": one_line, "listing": listing}
    environment.filters |= {"checkpoint_line": page.checkpoint_line, "error_line": page.error_line}
    return environment


def render(hold: Hold, request: AskAgent, step: Step, schema: str | None, notes: list[str]) -> str:
    run, role = hold.run, request.role
    # A call that never reached the model leaves nothing to tell of.
    earlier = [a for a in step.attempts[:-1] if a.ending and a.ending.cause is not Cause.CONVERSATION_LOST]
    template = templates(role.template.parent).get_template("call.md.j2")
    return template.render(
        **request.inputs,
        role=role,
        goal=run.goal,
        settings=run.settings,
        schema=schema,
        old_notes=notes[: run.notes_heard],
        notes=notes[run.notes_heard :],
        record=run.record,
        step=step,
        earlier=earlier,
        finished=[other.name for other in hold.journal.values() if other.done],
        inherited=run.changed
        and not any(a.writes for other in hold.journal.values() for a in other.attempts[:1]),
        handed_over=run.kept_at is not None,
        reality=partial(_reality, hold, step),
        diff=partial(_diff, hold),
    )


def _diff(hold: Hold, since: str | None = None, files: list[str] | None = None) -> str:
    """The work since the run's base or `since`; of all files, or only of `files`."""
    run, options = hold.run, ("--stat", "--patch")
    if files is None:
        patch = hold.workspace.diff(*options, since=since)
    else:
        from_root = [*map(run.target.from_root, files)]
        patch = hold.workspace.patch(f"{since or run.base}", f"{run.commit}", from_root, *options)
    return clip(plain(patch.decode(errors="replace")), DIFF_BYTES)


def for_judge(run: Run, judge: Judge, schema: str, notes: list[str], gate: CheckReport, patch: bytes) -> str:
    template = templates(judge.role.template.parent).get_template("call.md.j2")
    afresh = dict.fromkeys(["old_notes", "earlier", "inherited", "handed_over"])
    of_the_run = {"goal": run.goal, "settings": run.settings, "notes": notes, "gate": gate}
    return template.render(
        **judge.inputs, **afresh, **of_the_run, role=judge.role, schema=schema, diff=partial(_readable, patch)
    )


def for_successor(kept: Kept, folder: Path) -> str:
    """The resume prompt of a hand-kept run."""
    found = reality.compare(kept, folder, reality.modified_since(folder, kept.created_at))
    template = templates(Path(__file__).with_name("templates")).get_template("kept.md.j2")
    return template.render(record=kept, folder=folder, reality=lambda: found)


def _readable(patch: bytes) -> str:
    return clip(plain(patch.decode(errors="replace")), DIFF_BYTES)


def _reality(hold: Hold, step: Step) -> reality.Reality:
    run = hold.run
    folder = run.workspace / run.target.folder
    changed = [*map(run.target.from_folder, hold.workspace.changed_files(run.base, step.attempts[-1].tree))]
    by_hand = reality.modified_since(folder, run.created_at) if run.kept_at else []
    return reality.compare(run.record, folder, sorted({*changed, *by_hand}))
