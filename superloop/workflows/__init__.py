"""The built-in workflows. Each package here is one, and `superloop.workflow.registry` finds it."""
