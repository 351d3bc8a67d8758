"""Finds workflows: the packages in `superloop/workflows/`, entry points, and snapshots of users' files."""

import importlib.util
import inspect
import pkgutil
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

import jinja2

from superloop.model.errors import BadInput
from superloop.model.journal import Journal
from superloop.model.run import Run
from superloop.model.settings import Settings
from superloop.model.text import one_line
from superloop.workflow import best_of
from superloop.workflow.blame import place_of
from superloop.workflow.built_in import built_in
from superloop.workflow.definition import StartPlan, Workflow
from superloop.workflow.options import Options
from superloop.workflow.prompts import template_of, templates
from superloop.workflow.role import Role
from superloop.workflow.rounds import REVIEWER, REVISER, ROUNDS
from superloop.workflow.view import View

GROUP = "superloop.workflows"


class UnknownWorkflow(BadInput):
    pass


class BrokenWorkflow(BadInput):
    """Its code cannot be loaded."""


def installed() -> dict[str, EntryPoint]:
    """Returns the workflows of other packages. None can take a built-in one's name."""
    found = {point.name.lower(): point for point in entry_points(group=GROUP)}
    return {name: point for name, point in sorted(found.items()) if name not in built_in()}


def names() -> list[str]:
    return [*built_in(), *installed()]


def is_built_in(settings: Settings) -> bool:
    return settings.workflow in built_in()


def require_known(name: str) -> None:
    if name not in built_in() and name not in installed():
        known = ", ".join(names())
        raise UnknownWorkflow(f"There is no workflow {name!r}. Choose from: {known}; or name a .py file.")


@cache
def get(name: str) -> Workflow:
    require_known(name)
    if name in built_in():
        workflow: Workflow = pkgutil.resolve_name(f"superloop.workflows.{name}:WORKFLOW")
        return workflow
    point = installed()[name]
    return _loaded(name, point.load, _folder_of_module(point.module))


def every() -> dict[str, Workflow]:
    """Returns the built-in workflows. Only they bring options, so no other is loaded until it is chosen."""
    return {name: get(name) for name in built_in()}


@cache
def from_snapshot(folder: Path) -> Workflow:
    file = next(folder.glob("*.py"))

    def load() -> object:
        spec = importlib.util.spec_from_file_location(f"superloop_workflow_{folder.name}", file)
        assert spec
        assert spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return _loaded(file.name, load, folder)


def chosen(settings: Settings, snapshots: Path) -> Workflow:
    """Returns what a new run with these settings follows."""
    if not settings.workflow_snapshot:
        own = get(settings.workflow)
    elif (snapshots / settings.workflow_snapshot).exists():
        own = from_snapshot(snapshots / settings.workflow_snapshot)
    else:
        raise UnknownWorkflow(f"The snapshot of {settings.workflow} is lost.")
    if settings.best_of == 1:
        return own
    calls = settings.best_of * own.max_calls + best_of.WORKFLOW.max_calls
    return _with_common_roles(replace(best_of.WORKFLOW, roles=own.roles, max_calls=calls))


def of(run: Run, snapshots: Path) -> Workflow:
    """Returns what a run follows: its own workflow, unless it revises, updates or compares other runs."""
    return _overriding_workflow(run) or chosen(run.settings, snapshots)


def view_of(run: Run, journal: Journal) -> View:
    """Replays a run for its view. Any process may ask, so only superloop's own code is run for it."""
    workflow = _overriding_workflow(run) or (
        get(run.settings.workflow) if is_built_in(run.settings) else None
    )
    return workflow.view(run, journal) if workflow else View()


def start_plan(goal: str, settings: Settings) -> StartPlan:
    return get(settings.workflow).on_start(goal, settings) if is_built_in(settings) else StartPlan()


def options_of(settings: Settings) -> Options:
    return (get(settings.workflow).options if is_built_in(settings) else Options).of(settings)


def folder_of(settings: Settings, snapshots: Path) -> Path | None:
    """Returns where the files of a workflow that is not built in are, without running them."""
    if settings.workflow_snapshot:
        return snapshots / settings.workflow_snapshot
    point = installed().get(settings.workflow)
    return _folder_of_module(point.module) if point else None


def _overriding_workflow(run: Run) -> Workflow | None:
    if run.round:
        return ROUNDS[run.round.kind]
    return best_of.WORKFLOW if run.settings.best_of > 1 else None


def _folder_of_module(name: str) -> Path | None:
    spec = importlib.util.find_spec(name.partition(".")[0])
    if spec and spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations)))
    return Path(spec.origin).parent if spec and spec.origin else None


def _loaded(name: str, load: Callable[[], object], folder: Path | None) -> Workflow:
    try:
        found = load()
        workflow = getattr(found, "WORKFLOW", None) if inspect.ismodule(found) else found
        if not isinstance(workflow, Workflow):
            raise BrokenWorkflow(f"{name} must define WORKFLOW = Workflow(function, roles=[...]).")
        for role in workflow.roles:
            _require_template(role, folder)
    except BrokenWorkflow:
        raise
    except (Exception, SystemExit) as error:
        where = place_of(error, folder) or f"The workflow {name} cannot be loaded: "
        message = f"{where}{type(error).__name__}: {one_line(str(error), 400)}"
        if isinstance(error, ImportError):
            message += ". Only what is installed with superloop can be imported."
        raise BrokenWorkflow(message) from error
    return _with_common_roles(replace(workflow, folder=folder))


def _require_template(role: Role[Any], folder: Path | None) -> None:
    file = role.template
    if isinstance(file, Path) and not (folder and file.is_relative_to(folder) and file.is_file()):
        raise BrokenWorkflow(
            f"The role {role.name} has no template {file.name}. A template is a .j2 file beside the "
            "workflow, or in templates/ there, and its path starts from Path(__file__)."
        )
    try:
        template_of(role, templates(*role.folders))
    except jinja2.TemplateSyntaxError as error:
        raise BrokenWorkflow(
            f"The template of the role {role.name}, line {error.lineno}: {error.message}"
        ) from None


def _with_common_roles(workflow: Workflow) -> Workflow:
    """Adds a worker and a reviewer if they are missing, since any run may be revised or meet a conflict."""
    own = {role.name for role in workflow.roles}
    more = [role for role in (REVISER, REVIEWER) if role.name not in own]
    return replace(workflow, roles=[*workflow.roles, *more])
