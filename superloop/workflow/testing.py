"""The test kit: plays a workflow on scripted answers, with no Redis, Celery, git or model.

Prompts are rendered, answers validated, commands run and evidence derived as on the stack. A child runs to
its end when it is started, and a merge goes by whole files. Guarded files, single tests, hidden checks,
`--setup`, budgets and time limits are left out.
"""

import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from superloop.model.settings import Settings
from superloop.model.status import Evidence, Reason, Status
from superloop.workflow import registry, snapshot
from superloop.workflow.blame import ReplayFailed
from superloop.workflow.requests import Fail, Outcome
from superloop.workflow.simulation import AgentCall, Simulation, Unanswered

__all__ = ["AgentCall", "Result", "simulate"]


@dataclass(frozen=True)
class Result:
    status: str
    """COMPLETED, FAILED or BLOCKED, as the run would be."""
    reason: str | None
    detail: str | None
    evidence: Evidence | None
    answer: str | None
    files: dict[str, str]
    """The work at the end."""
    calls: list[AgentCall]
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
    models = [Settings, *(each.options for each in registry.every().values())]
    known = {field.alias or name for model in models for name, field in model.model_fields.items()}
    if unknown := sorted(options.keys() - known):
        raise TypeError(f"{unknown[0]} is not an option of `start`")
    with tempfile.TemporaryDirectory(prefix="superloop-") as folder:
        home, name = Path(folder), os.fspath(workflow)
        if snapshot.is_file(name):
            options["workflow_snapshot"], name = (
                snapshot.take(Path(name), home / "snapshots"),
                Path(name).name,
            )
        played = Simulation(home, goal, agent, files=files, choices=choices, workflow=name, **options)  # type: ignore[arg-type]
        settings = played.run.settings
        played.know(
            settings.workflow, registry.chosen(settings.model_copy(update={"best_of": 1}), home / "snapshots")
        )
        status, reason, detail, evidence, answer = Status.COMPLETED, None, None, None, None
        try:
            replay = played.play(registry.chosen(settings, home / "snapshots"))
            assert isinstance(outcome := replay.instruction, Outcome)
            evidence, answer = replay.evidence, outcome.answer
            if isinstance(outcome, Fail):
                reason, detail = outcome.reason, outcome.detail
                status = Status.BLOCKED if reason == Reason.THREE_STRIKES else Status.FAILED
        except ReplayFailed as error:
            status, reason, detail = Status.BLOCKED, Reason.REPLAY_FAILED, str(error)
        except Unanswered as error:
            status, reason, detail = Status.BLOCKED, Reason.QUESTION, str(error)
        work = played.workdir.commits[played.run.work.commit]
        texts = {name: data.decode(errors="replace") for name, data in work.items()}
        return Result(status, reason, detail, evidence, answer, texts, played.calls)
