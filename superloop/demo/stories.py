"""Lists the goal, scripted agent and options of each workflow's demo."""

from dataclasses import dataclass, field
from types import ModuleType

from superloop.demo import diagnose, plan, review, spec, task


@dataclass(frozen=True)
class Story:
    goal: str
    agent: ModuleType
    """A script that plays every role, on the project in `project/`."""
    options: dict[str, object] = field(default_factory=dict)
    kill_at: str | None = None
    """The worker is killed when the agent says this."""


STORIES = {
    "task": Story("Make the failing tests pass", task, kill_at=task.WAITING),
    "review": Story("Make the shop's totals right, and refuse a discount over 100%", review),
    "diagnose": Story(
        "A basket's subtotal is too low, and nobody knows why",
        diagnose,
        {
            "topic": "low-subtotal",
            "autonomous": True,
            "check": f"{diagnose.PYTHON} -m unittest -q -k subtotal",
        },
    ),
    "spec": Story(spec.GOAL, spec),
    "plan": Story("Make the shop's totals right", plan, {"autonomous": True}),
}
