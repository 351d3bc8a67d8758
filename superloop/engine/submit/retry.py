"""Drafts a new run of an ended run's goal. It starts from that run's work, and is measured from its start."""

import glob
from typing import Any

from superloop.config.caller import Caller
from superloop.config.load import amended
from superloop.engine.engine import Engine
from superloop.engine.submit.draft import Draft
from superloop.engine.submit.drafter import require_valid_checks
from superloop.model.errors import WrongState
from superloop.model.run import Run
from superloop.model.settings import valid_note
from superloop.model.text import listing
from superloop.process import variables
from superloop.process.environment import allowed
from superloop.workflow import registry
from superloop.workspace.target import StartPoint


def draft_retry(engine: Engine, old: Run, note: str | None, caller: Caller, options: dict[str, Any]) -> Draft:
    if not old.status.final:
        raise WrongState(f"Run {old.id} has not ended. `superloop continue {old.id}` resumes it.")
    registry.get(old.settings.workflow)
    settings, work = amended(old.settings, options).model_copy(update={"name": None}), old.work
    require_valid_checks(settings, caller.path)
    inherited = work.commit if work.branch and work.changed else None
    base, first_base = work.origin if old.needs and not inherited else work.base, None
    if settings.in_place:
        # The folder keeps the last run's changes, so those to guarded files are left for a person to accept.
        unaccepted, base = _unaccepted(old), ""
        settings = settings.model_copy(update={"protect": [*settings.protect, *map(glob.escape, unaccepted)]})
        if engine.workspace(old).exists:
            first_base = work.first_base or work.base
        elif unaccepted:
            raise WrongState(f"Run {old.id} changed {listing(unaccepted)}, and its history has been cleaned.")
    notes = engine.runs.notes(old.id)
    if note:
        notes.append(valid_note(note))
    return Draft(
        goal=old.goal,
        settings=settings,
        start=StartPoint(old.target, base),
        agents=old.agents,
        fallback=old.fallback,
        max_calls=old.spending.max_calls,
        path=caller.path,
        variables=variables.read(old.placement.variables_file) | allowed(settings.pass_env, caller.variables),
        inherited=inherited,
        notes=notes,
        retry_of=old.id,
        first_base=first_base,
        batch=old.batch,
        needs=old.needs,
    )


def _unaccepted(run: Run) -> list[str]:
    gate = run.result.gate
    return gate.guarded.files if gate and gate.guarded and not run.result.evidence else []
