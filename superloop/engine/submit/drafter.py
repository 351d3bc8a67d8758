"""Validates a goal and its settings, and turns them into a `Draft` of a run. Nothing is stored."""

from dataclasses import replace
from pathlib import Path, PurePath

from superloop.config.caller import Caller
from superloop.config.home import Home
from superloop.config.load import node_config
from superloop.config.repository import where_to_put
from superloop.engine.submit import agent_selection, pull_rules, sandbox_rules, start_plan, workflows
from superloop.engine.submit.draft import Draft
from superloop.model.agent import Agent
from superloop.model.branches import require_valid_template
from superloop.model.errors import BadInput
from superloop.model.forge import Repository
from superloop.model.settings import MAX_GOAL_BYTES, Settings
from superloop.model.target import Target
from superloop.model.text import clip, one_line
from superloop.process.check import syntax_error
from superloop.process.environment import allowed
from superloop.process.sandbox.trial import require_sandbox
from superloop.workflow import registry
from superloop.workflow.audit import AUDITOR
from superloop.workflow.definition import Workflow
from superloop.workspace import copies, target
from superloop.workspace.target import StartPoint

AGENT_KEYS = {"workflow", "target", "config", "agent", "reviewer", "fallback", "adapter_command", "roles"}
AGENT_KEYS |= {"audit", "workflow_snapshot", "best_of", "candidate"}


class Drafter:
    """Checks what a caller asks for. It needs no Redis, so a mistake is reported before any service starts.

    It looks at each target and each agent once, however many runs it drafts.
    """

    def __init__(self, home: Home, caller: Caller, *, other_nodes: bool = False) -> None:
        self._path, self._other_nodes = caller.path, other_nodes
        self._home, self._variables = home, caller.variables
        self._has_tried_sandbox = False
        self._repositories: dict[Target, Repository] = {}
        self._starts: dict[str, StartPoint] = {}
        self._agents: dict[str, tuple[dict[str, Agent], Agent | None]] = {}

    def draft(self, goal: str, settings: Settings) -> Draft:
        workflow = workflows.chosen(self._home, settings)
        _refuse_mistakes(goal, settings, workflow)
        start = self._start(settings)
        agents, fallback = self._select_agents(workflow, settings, start)
        goal, max_calls = clip(goal.strip(), MAX_GOAL_BYTES), settings.max_calls or workflow.max_calls
        require_valid_checks(settings, self._path)
        variables = allowed(settings.pass_env, self._variables)
        path = self._path
        if settings.sandbox:
            path = sandbox_rules.fixed_path(path, settings, start.target)
            self._require_sandbox(settings, is_here=bool(variables) or not self._may_move(start))
        draft = Draft(goal, settings, start, agents, fallback, max_calls, path, variables)
        if settings.pr:
            draft = replace(draft, repository=self._repository(settings, start))
        return start_plan.applied(draft)

    def _repository(self, settings: Settings, start: StartPoint) -> Repository:
        if start.target not in self._repositories:
            self._repositories[start.target] = pull_rules.require_possible(
                node_config(self._home), settings, start.target
            )
        return self._repositories[start.target]

    def _require_sandbox(self, settings: Settings, *, is_here: bool) -> None:
        sandbox_rules.require_valid(settings, self._home, is_here=is_here)
        if is_here and not self._has_tried_sandbox:
            require_sandbox(self._path)
            self._has_tried_sandbox = True

    def _may_move(self, start: StartPoint) -> bool:
        return start.target.is_url and self._other_nodes

    def _start(self, settings: Settings) -> StartPoint:
        key = repr(
            (settings.target, settings.base, settings.in_place, settings.copy_globs, settings.repository_copy)
        )
        if key not in self._starts:
            start = target.resolve(settings)
            for pattern in settings.repository_copy:
                self._require_inside(start.target, pattern)
            for pattern in settings.copy_globs:
                copies.require_match(start.target, pattern)
            self._starts[key] = start
        return self._starts[key]

    def _require_inside(self, place: Target, pattern: str) -> None:
        """Refuses a `copy` with which a repository would take the user's other files."""
        climbs_out = PurePath(place.from_root(pattern)).parts[:1] in [("..",), ("/",)]
        if climbs_out or not all(copies.is_inside(place, name) for name in copies.matching(place, pattern)):
            advice = where_to_put(Path(place.location), self._home)
            raise BadInput(f"superloop.toml: copy = {pattern!r} leads out of the project's files. {advice}")

    def _select_agents(
        self, workflow: Workflow, settings: Settings, start: StartPoint
    ) -> tuple[dict[str, Agent], Agent | None]:
        key = settings.model_dump_json(include=AGENT_KEYS)
        if key not in self._agents:
            candidates = [agent_selection.named(name, settings.agents) for name in settings.candidate]
            if candidates and not (settings.agent or settings.adapter_command):
                settings = settings.model_copy(update={"agent": settings.candidate[0]})
            agents, fallback = agent_selection.select(workflow, settings, self._path)
            agents |= {f"candidate-{n}": agent for n, agent in enumerate(candidates, 1)}
            if not self._may_move(start):
                for agent in filter(None, [*agents.values(), fallback]):
                    agent_selection.require_installed(agent, start.target, self._path)
            self._agents[key] = agents, fallback
        return self._agents[key]


def require_valid_checks(settings: Settings, path: str) -> None:
    for command in [*settings.setup, *settings.check, *settings.hidden_check]:
        if fault := syntax_error(command, path):
            raise BadInput(f"`{one_line(command)}` is not a valid shell command. {fault}")
    if settings.must_pass and not settings.check:
        raise BadInput("--must-pass selects among the tests of a --check, and there is none.")
    if settings.must_pass and not settings.reads_tests:
        raise BadInput("--must-pass needs the results of single tests, so it excludes --test-report none.")


def _refuse_mistakes(goal: str, settings: Settings, workflow: Workflow) -> None:
    if len(goal.encode(errors="replace")) > MAX_GOAL_BYTES:
        raise BadInput("The goal is longer than 1 MB. Put the material in the target and refer to it.")
    if not goal.strip():
        raise BadInput("The goal is empty. Say what should be done.")
    if settings.trust_checks and not settings.check:
        raise BadInput("--trust-checks needs at least one --check to trust.")
    if settings.best_of == 1 and (settings.candidate or settings.first):
        raise BadInput("--candidate and --first need --best-of N, with N at least 2.")
    if len(settings.candidate) > settings.best_of:
        raise BadInput(
            f"--best-of {settings.best_of} has no turn for each of {len(settings.candidate)} candidates."
        )
    if settings.in_place and workflow.starts_children:
        raise BadInput(
            "Child runs work in clones, so --in-place goes with neither --best-of nor that workflow."
        )
    if settings.branch:
        require_valid_template(settings.branch)
    if settings.runs_dir and Path(settings.runs_dir).is_file():
        raise BadInput(f"--runs-dir {settings.runs_dir} is a file, not a folder.")
    for name in settings.roles:
        every = (role for each in [workflow, *registry.every().values()] for role in [*each.roles, AUDITOR])
        roles = dict.fromkeys(role.name.lower() for role in every)
        if name not in roles:
            raise BadInput(f"There is no role {name!r}. Choose from: {', '.join(roles)}.")
