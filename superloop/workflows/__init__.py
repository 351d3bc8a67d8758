"""The workflows, by name."""

from superloop.workflows import diagnose, review, task

WORKFLOWS = {
    "task": task.WORKFLOW,
    "review": review.WORKFLOW,
    "diagnose": diagnose.WORKFLOW,
}
