"""Turns a goal and its settings into a queued run. Nothing is stored until all of it is known to be good."""

import glob
import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from superloop.engine import casting, topic
from superloop.engine.engine import Engine
from superloop.engine.flow import Workflow
from superloop.engine.steps import first_job
from superloop.model.agent import Agent
from superloop.model.errors import BadInput
from superloop.model.run import Run
from superloop.model.settings import MAX_GOAL_BYTES, Settings
from superloop.model.text import clip, listing
from superloop.workspace import target
from superloop.workspace.target import Start


def _own_path() -> str:
    return os.pathsep.join(os.path.abspath(entry) for entry in os.get_exec_path() if entry)


@dataclass(frozen=True)
class Draft:
    goal: str
    settings: Settings
    start: Start
    agents: dict[str, Agent]
    fallback: Agent | None
    max_calls: int
    inherited: str | None = None
    """The commit of an earlier run's work."""
    notes: Sequence[str] = ()
    retry_of: str | None = None
    first_base: str | None = None
    path: str = field(default_factory=_own_path)
    remark: str | None = None
    """What the user should know of how it starts."""


def draft(goal: str, settings: Settings, workflows: dict[str, Workflow]) -> Draft:
    """Needs no Redis, so that a mistake is reported before any service is started."""
    if len(goal.encode(errors="replace")) > MAX_GOAL_BYTES:
        raise BadInput("The goal is longer than 1 MB. Put the material in the target and refer to it.")
    if not goal.strip():
        raise BadInput("The goal is empty. Say what should be done.")
    if settings.workflow not in workflows:
        raise BadInput(f"There is no workflow {settings.workflow!r}. Choose from: {', '.join(workflows)}.")
    if settings.trust_checks and not settings.check:
        raise BadInput("--trust-checks needs at least one --check to trust.")
    if settings.runs_dir and Path(settings.runs_dir).expanduser().is_file():
        raise BadInput(f"--runs-dir {settings.runs_dir} is a file, not a folder.")
    workflow, start = workflows[settings.workflow], target.resolve(settings)
    for pattern in settings.copy_globs:
        if not target.copied_files(start.target, pattern):
            raise BadInput(f"--copy {pattern} matches no file in {start.target}.")
    agents, fallback = casting.cast(workflow, settings, start.target)
    clean_goal = clip(goal.strip(), MAX_GOAL_BYTES)
    opening, max_calls = topic.opening(settings, start), settings.max_calls or workflow.max_calls
    return Draft(
        clean_goal,
        settings,
        opening.start,
        agents,
        fallback,
        max_calls,
        opening.inherited,
        remark=opening.remark,
    )


def redraft(engine: Engine, ended: Run, note: str | None) -> Draft:
    """The same goal again, from the ended run's work but still measured against its starting commit."""
    if not ended.status.final:
        raise BadInput(f"Run {ended.id} has not ended. `superloop continue {ended.id}` resumes it.")
    settings = ended.settings.model_copy(update={"name": None, "runs_dir": str(ended.run_dir.parent)})
    base, first_base = ended.base, None
    if settings.in_place:
        # The folder keeps the last run's changes, so those to guarded files are left for a person to accept.
        unaccepted = (
            ended.gate.guarded.files if ended.gate and ended.gate.guarded and not ended.evidence else []
        )
        settings = settings.model_copy(update={"protect": [*settings.protect, *map(glob.escape, unaccepted)]})
        base, first_base = None, (ended.first_base or ended.base) if engine.workspace(ended).exists else None
        if unaccepted and not first_base:
            raise BadInput(f"Run {ended.id} changed {listing(unaccepted)}, and its history has been cleaned.")
    notes = [*engine.runs.notes(ended.id), *([note] if note else [])]
    work = ended.commit if ended.branch and ended.changed else None
    start = Start(ended.target, base)
    return Draft(
        ended.goal,
        settings,
        start,
        ended.agents,
        ended.fallback,
        ended.max_calls,
        work,
        notes,
        ended.id,
        first_base,
    )


def submit(engine: Engine, draft: Draft) -> Run:
    topic.refuse_if_open(engine, draft.settings, draft.start.target)
    message = None
    while message is None:
        message = engine.runs.create(_new_run(engine, draft, secrets.token_hex(4)))
    for note in draft.notes:
        engine.runs.add_note(message.run.id, note)
    engine.send(message)
    return message.run


def submit_as(engine: Engine, draft: Draft, run_id: str) -> None:
    """Does nothing if that run exists, so it can be repeated."""
    if message := engine.runs.create(_new_run(engine, draft, run_id)):
        engine.send(message)


def _new_run(engine: Engine, draft: Draft, run_id: str) -> Run:
    home, settings, start = engine.home, draft.settings, draft.start
    runs = Path(settings.runs_dir).expanduser().resolve() if settings.runs_dir else home.runs
    # Some projects depend on the name of their folder.
    name = Path(start.target.location).name.removesuffix(".git") or "workspace"
    return Run(
        id=run_id,
        goal=draft.goal,
        settings=settings,
        target=start.target,
        agents=draft.agents,
        fallback=draft.fallback,
        max_calls=draft.max_calls,
        node=home.node,
        path=draft.path,
        run_dir=runs / run_id,
        workspace=Path(start.target.location) if settings.in_place else home.work(run_id) / "clone" / name,
        job=first_job(settings),
        created_at=engine.redis.now(),
        base=start.commit,
        commit=draft.inherited or start.commit,
        retry_of=draft.retry_of,
        first_base=draft.first_base,
        changed=draft.inherited is not None,
    )
