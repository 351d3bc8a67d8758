"""The kinds of run that are submitted, and how each must end whatever befalls it."""

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from bench.chaos import agent
from superloop import demo
from superloop.demo import stories as demos

DEMO = Path(demo.__file__).parent


@dataclass(frozen=True)
class Story:
    name: str
    workflow: str
    ends: str = "COMPLETED"
    tests: tuple[str, ...] = ()
    """The arguments of `unittest` that tell whether the goal is met."""

    def options(self, ledger, number):
        program = [sys.executable, "-I", "-S", agent.__file__, str(ledger), self.name]
        topic = {"topic": f"problem-{number}", "autonomous": True} if self.workflow == "diagnose" else {}
        return {
            "agent": shlex.join([*program, "agent", str(DEMO)]),
            "check": shlex.join([*program, "check", *self.tests]),
            "goal": demos.STORIES[self.workflow].goal,
            "workflow": self.workflow,
            "max_calls": 1000,
            "revive_after": [1],
            **topic,
        }


TASK = Story("task", "task")
STORIES = [
    Story("spec", "spec"),
    Story("diagnose", "diagnose", tests=("-k", "subtotal")),
    Story("review", "review"),
    TASK,
    # Their agents change nothing and say that all is done, and the reviewer gives 10 out of 10.
    Story("lying-task", "task", ends="BLOCKED three_strikes"),
    Story("lying-review", "review", ends="FAILED stalemate"),
]
