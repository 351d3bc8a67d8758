"""The test kit: plays a workflow on scripted answers, with no Redis, Celery, git or model.

Prompts are rendered, answers validated, commands run and evidence derived as on the stack. A child runs to
its end when it is started, and a merge goes by whole files. Guarded files, single tests, hidden checks,
`--setup`, budgets and time limits are left out.
"""

import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, JsonValue

from superloop.model.settings import Settings
from superloop.model.status import Evidence, Reason, Status
from superloop.workflow import registry, snapshot
from superloop.workflow.blame import ReplayFailed
from superloop.workflow.requests import Complete, Fail
from superloop.workflow.simulation import AgentCall, Simulation, Unanswered

__all__ = ["AgentCall", "Result", "simulate"]


@dataclass(frozen=True)
class Result:
    status: str
    """COMPLETED, FAILED or BLOCKED, as the run would be."""
    reason: str | None = None
    detail: str | None = None
    evidence: Evidence | None = None
    answer: str | None = None
    files: dict[str, str] = field(default_factory=dict)
    """The work at the end."""
    calls: list[AgentCall] = field(default_factory=list)
    """The agent calls in order, the children's too."""


def simulate(
    workflow: str | os.PathLike[str],
    goal: str,
    agent: Callable[[AgentCall], JsonValue],
    *,
    files: Mapping[str, str] | None = None,
    choices: Mapping[str, str] | None = None,
    **options: object,
) -> Result:
    """Plays a workflow, given by its file or its name, in a project that has `files`.

    `agent` returns each call's answer, and may change the files in `call.folder`. `choices` holds a person's
    answer and any note, by the name of the step that asks. `options` are those of `start`.
    """
    models: list[type[BaseModel]] = [Settings, *(each.options for each in registry.every().values())]
    known = {each.alias or name for model in models for name, each in model.model_fields.items()}
    if unknown := sorted(options.keys() - known):
        raise TypeError(f"{unknown[0]} is not an option of `start`")
    with tempfile.TemporaryDirectory(prefix="superloop-") as folder:
        name, snapshots = os.fspath(workflow), Path(folder, "snapshots")
        if snapshot.is_file(name):
            options["workflow_snapshot"] = snapshot.take(Path(name), snapshots)
        settings: dict[str, Any] = options | {"workflow": Path(name).name}
        played = Simulation(Path(folder), goal, agent, files=files, choices=choices, **settings)
        ending = _ending_of(played, snapshots)
        work = played.workdir.commits[played.run.work.commit]
        texts = {name: data.decode(errors="replace") for name, data in work.items()}
        return replace(ending, files=texts, calls=played.calls)


def _ending_of(played: Simulation, snapshots: Path) -> Result:
    settings = played.run.settings
    played.know(settings.workflow, registry.chosen(settings.model_copy(update={"best_of": 1}), snapshots))
    try:
        replay = played.play(registry.chosen(settings, snapshots))
    except (ReplayFailed, registry.UnknownWorkflow) as error:
        return Result(Status.BLOCKED, Reason.REPLAY_FAILED, str(error))
    except Unanswered as error:
        return Result(Status.BLOCKED, Reason.QUESTION, str(error))
    outcome = replay.instruction
    if isinstance(outcome, Fail):
        status = Status.BLOCKED if outcome.reason == Reason.THREE_STRIKES else Status.FAILED
        return Result(status, outcome.reason, outcome.detail, answer=outcome.answer)
    assert isinstance(outcome, Complete)
    return Result(Status.COMPLETED, evidence=replay.evidence, answer=outcome.answer)
