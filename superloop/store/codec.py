"""Turns stored records into JSON and back, and upgrades those of older formats as they are read."""

import json
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError

from superloop.model.journal import Journal, Step, StepKind
from superloop.model.run import Run, UnreadableRun
from superloop.model.status import Reason
from superloop.model.text import one_line
from superloop.store import migrations

FORMAT = 3
"""The format of runs. It rises only when an older release would misread them, not for a new key."""
DAMAGE = (ValueError, TypeError, KeyError, AttributeError)
"""Decoding raises one of these for a record that is not what it should be."""


def encode(record: BaseModel) -> str:
    """Leaves out the fields that are at their defaults, so a default is part of the format."""
    return record.model_dump_json(exclude_defaults=True)


def decode_run(
    run_id: str, version: str | None, text: str | None, cancelled: str | None = None
) -> Run | UnreadableRun:
    try:
        number = int(version or "")
        if number > FORMAT:
            detail = f"was stored by a newer superloop (format {number}). Upgrade to read it."
            return UnreadableRun(run_id, Reason.TOO_NEW, detail, **_salvaged(text))
        if not cancelled:
            return Run.model_validate(migrations.upgrade_run(json.loads(text or ""), number))
        detail = "was damaged, and has been cancelled."
    except DAMAGE as error:
        detail = f"is damaged ({describe(error)}). `superloop cancel {run_id}` ends it."
    return UnreadableRun(run_id, Reason.DAMAGED, detail, bool(cancelled), **_salvaged(text))


def decode_journal(stored: dict[str, str]) -> Journal:
    """Decodes a run's steps. One that cannot be read gets a stand-in, at the first free position."""
    steps: dict[str, Step] = {}
    for name, text in stored.items():
        with suppress(*DAMAGE):
            steps[name] = _decode_step(text)
    free = sorted(set(range(len(stored))) - {step.position for step in steps.values()})
    for name, position in zip(sorted(stored.keys() - steps.keys()), free, strict=False):
        steps[name] = Step(name=name, kind=StepKind.DAMAGED, role="damaged", position=position, done=True)
    return dict(sorted(steps.items(), key=lambda pair: pair[1].position))


def describe(error: Exception) -> str:
    """Says what is wrong with a record, without quoting it."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return one_line(f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": "))
    return one_line(f"{type(error).__name__}: {error}")


def _decode_step(text: str) -> Step:
    """Tries today's format first, because every job decodes all the steps of its run."""
    try:
        return Step.model_validate_json(text)
    except ValidationError:
        return Step.model_validate(migrations.upgrade_step(json.loads(text)))


def _salvaged(text: str | None) -> dict[str, Any]:
    with suppress(*DAMAGE):
        fields = json.loads(text or "")
        if 0 <= fields["created_at"] < 2**33:
            return {"goal": str(fields["goal"]), "created_at": fields["created_at"]}
    return {}
