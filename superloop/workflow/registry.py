"""Finds the workflows. Each package in `superloop/workflows/` is one, and defines `WORKFLOW`."""

import pkgutil
from functools import cache
from pathlib import Path

from superloop.model.errors import BadInput
from superloop.model.journal import Journal
from superloop.model.run import Run
from superloop.workflow.definition import Workflow
from superloop.workflow.rounds import ROUNDS
from superloop.workflow.view import View

FOLDER = Path(__file__).parents[1] / "workflows"


@cache
def names() -> list[str]:
    """Lists the workflows without importing them, which is slow."""
    return [module.name for module in pkgutil.iter_modules([str(FOLDER)])]


def get(name: str) -> Workflow:
    if name not in names():
        raise BadInput(f"There is no workflow {name!r}. Choose from: {', '.join(names())}.")
    workflow: Workflow = pkgutil.resolve_name(f"superloop.workflows.{name}:WORKFLOW")
    return workflow


def every() -> dict[str, Workflow]:
    return {name: get(name) for name in names()}


def of(run: Run) -> Workflow:
    """Returns what a run follows: its own workflow, unless it revises or updates another run."""
    return ROUNDS[run.round.kind] if run.round else get(run.settings.workflow)


def view_of(run: Run, journal: Journal) -> View:
    """Replays a run for its view, which is empty if this node lacks the workflow."""
    if run.settings.workflow not in names():
        return View()
    return of(run).view(run, journal)
