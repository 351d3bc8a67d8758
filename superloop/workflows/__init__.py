"""The workflows, by name."""

from superloop.workflows import task

WORKFLOWS = {
    "task": task.WORKFLOW,
}
