"""Defines the agent roles of the `task` workflow, and their answers."""

from pathlib import Path

from pydantic import Field

from superloop.workflow import Answer, Role, Verdict
from superloop.workflow.unstable import Command, Notes, TestCommands

HERE = Path(__file__).parent


class Plan(Answer):
    stages: list[str] = Field(description="The work in order, each stage small enough to verify.")
    checks: list[Command] = Field(
        max_length=20, description="Shell commands that exit 0 once the goal is met."
    )
    why_none_can_fail: str = Field(description="Empty, unless no command can fail before the work.")
    test_commands: TestCommands = Field(description="What runs the tests that the project has already.")
    assumptions: Notes = Field(description="What the goal left open, and you chose.")


PLANNER = Role("planner", HERE / "planner.md.j2", Plan)
WORKER = Role("worker", HERE / "worker.md.j2", str, writes=True)
REVIEWER = Role(
    "reviewer", HERE / "reviewer.md.j2", Verdict, reviews=True, approves=lambda verdict: verdict.accept
)
