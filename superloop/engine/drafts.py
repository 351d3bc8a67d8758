"""Turns a goal and its settings into all that a run needs, or into an error. Nothing is stored."""

import glob
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from superloop.agents import ADAPTERS
from superloop.config.load import NodeConfig
from superloop.engine import casting, roaming, topic
from superloop.engine.engine import Engine
from superloop.engine.flow import Workflow
from superloop.model.agent import Agent
from superloop.model.errors import BadInput
from superloop.model.run import Run
from superloop.model.settings import MAX_GOAL_BYTES, Settings, valid_note
from superloop.model.text import clip, listing
from superloop.workspace import target
from superloop.workspace.target import Start

CASTING_KEYS = {"workflow", "target", "config", "agent", "reviewer", "fallback", "adapter_command", "roles"}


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
    batch: str | None = None
    needs: Sequence[str] = ()
    remark: str | None = None
    path: str = field(default_factory=roaming.this_path)

    def remarks(self, config: NodeConfig) -> list[str]:
        """What the submitter should know."""
        agents = filter(None, [*self.agents.values(), self.fallback])
        silent = sorted({agent.name for agent in agents if not ADAPTERS[agent.kind].reports_cost})
        found = [self.remark] if self.remark else []
        if self.start.dirty:
            found.append("The target has uncommitted changes. The run starts from its last commit.")
        if silent and (self.settings.max_cost or config.daily_cost):
            found.append(
                f"{listing(silent)} reports no cost, so a cost cap cannot count it. Use --max-calls."
            )
        return found


class Drafter:
    """Needs no Redis, so that a mistake is reported before any service is started.

    It looks at each target and each agent once, however many runs it drafts.
    """

    def __init__(self, workflows: Mapping[str, Workflow], *, other_nodes: bool = False) -> None:
        self._workflows, self._other_nodes = workflows, other_nodes
        self._path = roaming.this_path()
        self._starts: dict[str, Start] = {}
        self._casts: dict[str, tuple[dict[str, Agent], Agent | None]] = {}

    def draft(self, goal: str, settings: Settings) -> Draft:
        self._refuse_mistakes(goal, settings)
        workflow, start = self._workflows[settings.workflow], self._start(settings)
        agents, fallback = self._cast(workflow, settings, start)
        goal, max_calls = clip(goal.strip(), MAX_GOAL_BYTES), settings.max_calls or workflow.max_calls
        opening = topic.opening(settings, start)
        return Draft(
            goal,
            settings,
            opening.start,
            agents,
            fallback,
            max_calls,
            opening.inherited,
            path=self._path,
            remark=opening.remark,
        )

    def _refuse_mistakes(self, goal: str, settings: Settings) -> None:
        if len(goal.encode(errors="replace")) > MAX_GOAL_BYTES:
            raise BadInput("The goal is longer than 1 MB. Put the material in the target and refer to it.")
        if not goal.strip():
            raise BadInput("The goal is empty. Say what should be done.")
        if settings.workflow not in self._workflows:
            known = ", ".join(self._workflows)
            raise BadInput(f"There is no workflow {settings.workflow!r}. Choose from: {known}.")
        if settings.trust_checks and not settings.check:
            raise BadInput("--trust-checks needs at least one --check to trust.")
        if settings.runs_dir and Path(settings.runs_dir).expanduser().is_file():
            raise BadInput(f"--runs-dir {settings.runs_dir} is a file, not a folder.")
        for name in settings.roles:
            roles = {role.name.lower(): role for each in self._workflows.values() for role in each.roles}
            if name not in roles:
                raise BadInput(f"There is no role {name!r}. Choose from: {', '.join(roles)}.")

    def _start(self, settings: Settings) -> Start:
        key = repr((settings.target, settings.base, settings.in_place, settings.copy_globs))
        if key not in self._starts:
            start = target.resolve(settings)
            for pattern in settings.copy_globs:
                if not target.copied_files(start.target, pattern):
                    raise BadInput(f"--copy {pattern} matches no file in {start.target}.")
            self._starts[key] = start
        return self._starts[key]

    def _cast(
        self, workflow: Workflow, settings: Settings, start: Start
    ) -> tuple[dict[str, Agent], Agent | None]:
        key = settings.model_dump_json(include=CASTING_KEYS)
        if key not in self._casts:
            agents, fallback = casting.cast(workflow, settings)
            if not (start.target.is_url and self._other_nodes):
                for agent in filter(None, [*agents.values(), fallback]):
                    casting.require_installed(agent, start.target)
            self._casts[key] = agents, fallback
        return self._casts[key]


def redraft(engine: Engine, ended: Run, note: str | None) -> Draft:
    """The same goal again, from the ended run's work but still measured against its starting commit."""
    if not ended.status.final:
        raise BadInput(f"Run {ended.id} has not ended. `superloop continue {ended.id}` resumes it.")
    settings = ended.settings.model_copy(update={"name": None})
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
    notes = [*engine.runs.notes(ended.id), *([valid_note(note)] if note else [])]
    work = ended.commit if ended.branch and ended.changed else None
    start = Start(ended.target, ended.origin if ended.needs and not work else base)
    again = Draft(ended.goal, settings, start, ended.agents, ended.fallback, ended.max_calls, work, notes)
    return replace(again, retry_of=ended.id, first_base=first_base, batch=ended.batch, needs=ended.needs)
