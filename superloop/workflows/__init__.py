"""The workflows, by name."""

from superloop.workflows import review, task

WORKFLOWS = {
    "task": task.WORKFLOW,
    "review": review.WORKFLOW,
}
