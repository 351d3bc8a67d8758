"""The workflows, by name."""

from superloop.workflows import diagnose, review, spec, task

WORKFLOWS = {
    "task": task.WORKFLOW,
    "review": review.WORKFLOW,
    "spec": spec.WORKFLOW,
    "diagnose": diagnose.WORKFLOW,
}
