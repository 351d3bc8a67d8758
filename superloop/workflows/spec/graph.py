"""Turns taskSplit's answer into subtasks in dependency order, or says what is wrong with it."""

import re
from collections import Counter
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from superloop.workflows.spec.answers import SingleSubtask, Task
from superloop.workflows.spec.fault import Fault, Marker, refuse
from superloop.workflows.spec.intake import Criterion, named, numbered

TASK_NUMBER = r"\d+(?:\.\d+)*"


@dataclass(frozen=True)
class Subtask:
    number: int
    """Its place in the order. Steps and files are named by this, since the id is an agent's text."""
    id: str
    description: str
    dependencies: list[str]
    criteria: list[Criterion]
    openspec_task: str | None = None
    scenarios: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    """The user's checks that this subtask must make pass."""


def subtasks_of(tasks: list[Task], criteria: list[Criterion]) -> list[Subtask]:
    subtasks = [_subtask(n, task, criteria) for n, task in enumerate(_ordered(tasks), 1)]
    refuse(Marker.OPENSPEC_TASK_TRACE_MISSING, _untraced(subtasks, criteria))
    return subtasks


def whole(single: SingleSubtask, criteria: list[Criterion]) -> Subtask | None:
    """Returns the whole task as one subtask, or None if the answer lacks a subject or a scenario."""
    scenarios = [name.strip() for name in single.openspec_scenarios if name.strip()]
    if not (scenarios and single.subject.strip()):
        return None
    return Subtask(1, "T1", single.subject, [], criteria, "1.1", scenarios)


def _ordered(tasks: list[Task]) -> list[Task]:
    """Sorts the tasks by their dependencies. Of those that are ready, the one listed first goes first."""
    ids = Counter(task.task_id for task in tasks)
    faults = [f"The id {name} is used by {n} subtasks." for name, n in ids.items() if n > 1]
    for task in tasks:
        for needed in task.dependencies:
            if needed == task.task_id:
                faults.append(f"{needed} depends on itself.")
            elif needed not in ids:
                faults.append(f"{task.task_id} depends on {needed}, which is not a subtask.")
    refuse(Marker.DEPENDENCY_CYCLE, faults)

    sorter = TopologicalSorter({task.task_id: task.dependencies for task in tasks})
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = " -> ".join(reversed(error.args[1]))
        raise Fault(Marker.DEPENDENCY_CYCLE, f"These depend on each other: {cycle}.") from None
    order: list[Task] = []
    ready: set[str] = set()
    while sorter.is_active():
        ready.update(sorter.get_ready())
        order.append(first := next(task for task in tasks if task.task_id in ready))
        ready.remove(first.task_id)
        sorter.done(first.task_id)
    return order


def _subtask(number: int, task: Task, criteria: list[Criterion]) -> Subtask:
    shared = [*dict.fromkeys(filter(None, (named(criteria, text) for text in task.acceptance_criteria)))]
    own = numbered(
        [], (text for text in task.acceptance_criteria if not named(criteria, text)), f"S{number}-"
    )
    traced = re.search(TASK_NUMBER, task.openspec_task)
    scenarios = [name.strip() for name in task.openspec_scenarios if name.strip()]
    return Subtask(
        number,
        task.task_id,
        task.description,
        task.dependencies,
        shared + own,
        traced and traced[0],
        scenarios,
    )


def _untraced(subtasks: list[Subtask], criteria: list[Criterion]) -> list[str]:
    covered = {criterion for subtask in subtasks for criterion in subtask.criteria}
    numbers = Counter(subtask.openspec_task for subtask in subtasks if subtask.openspec_task)
    return [
        *(f"No subtask has the criterion {c.id} ({c.text})." for c in criteria if c not in covered),
        *(f"{s.id} has no acceptance criterion." for s in subtasks if not s.criteria),
        *(f"{s.id} names no OpenSpec task number." for s in subtasks if not s.openspec_task),
        *(f"{s.id} names no OpenSpec scenario." for s in subtasks if not s.scenarios),
        *(f"The OpenSpec task {number} is given to {n} subtasks." for number, n in numbers.items() if n > 1),
    ]
