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
    tests: tuple[str, ...] | None = ()
    """The arguments of `unittest` that tell whether the goal is met, or None if the goal is only a note."""
    runs: int = 1
    """The number of runs that call an agent: it and its children."""

    def options(self, ledger, number):
        program = [sys.executable, "-I", "-S", agent.__file__, str(ledger), self.name, str(number)]
        readable = [str(Path(agent.__file__).parent), sys.prefix, sys.base_prefix]
        own = {
            "diagnose": {"topic": f"problem-{number}", "autonomous": True},
            "plan": {"autonomous": True},
            "best-of": {"best_of": 2},
            "sandboxed": {"sandbox": True, "sandbox_write": [str(ledger)], "sandbox_read": readable},
        }
        return {
            "adapter_command": shlex.join([*program, "agent", str(DEMO)]),
            "check": shlex.join([*program, "check", *(self.tests or ())]),
            "workflow": self.workflow,
            "max_calls": 1000,
            "revive_after": [1],
            **own.get(self.name, {}),
        }

    @property
    def goal(self):
        return demos.STORIES[self.workflow].goal


TASK = Story("task", "task")
MERGED = Story("merged", "task", tests=None)
"""It is submitted and merged through the HTTP API, while a colleague pushes to the same branch."""
ISSUE = Story("issue", "task", tests=None)
"""It is a labelled issue on Gitea, and is over once it has its pull request."""
STORIES = [
    Story("spec", "spec"),
    Story("diagnose", "diagnose", tests=("-k", "subtotal")),
    MERGED,
    ISSUE,
    Story("plan", "plan", runs=3),
    Story("sandboxed", "task"),
    Story("best-of", "task", runs=3),
    Story("review", "review"),
    TASK,
    MERGED,
    # Their agents change nothing and say that all is done, and the reviewer gives 10 out of 10.
    Story("lying-task", "task", ends="BLOCKED three_strikes"),
    Story("lying-review", "review", ends="FAILED stalemate"),
]
