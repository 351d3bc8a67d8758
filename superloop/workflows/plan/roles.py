"""Defines the agent roles of the `plan` workflow, and their answers."""

import graphlib
from pathlib import Path

from pydantic import Field

from superloop.workflow import Answer, Role, Verdict
from superloop.workflow.unstable import Command, Notes, TestCommands

HERE = Path(__file__).parent
MOST_PARTS = 20


class Part(Answer):
    name: str = Field(pattern=r"^[A-Za-z0-9][\w.-]{0,39}$", description="A short name with no spaces.")
    goal: str = Field(min_length=1, max_length=20_000, description="All that its agent must know and do.")
    needs: list[str] = Field(default=[], description="The names of the parts whose work it builds on.")
    checks: list[Command] = Field(
        default=[], max_length=5, description="Shell commands that exit 0 once this part is done."
    )


class Plan(Answer):
    parts: list[Part] = Field(max_length=MOST_PARTS)
    test_commands: TestCommands = Field(description="What runs the tests that the project has already.")
    assumptions: Notes = Field(description="What the goal left open, and you chose.")

    def fault(self, finished: list[Part]) -> str | None:
        """Says why the parts cannot be carried out after the finished ones, if they cannot."""
        names = [part.name for part in [*finished, *self.parts]]
        if not names:
            return "The plan has no part."
        if twice := [name for name in names if names.count(name) > 1]:
            return f"The name {twice[0]} is used twice, or is that of a finished part."
        if unknown := [need for part in self.parts for need in part.needs if need not in names]:
            return f"A part needs {unknown[0]}, and there is no such part."
        try:
            graphlib.TopologicalSorter({part.name: part.needs for part in self.parts}).prepare()
        except graphlib.CycleError as error:
            return f"These parts need each other: {', '.join(error.args[1])}."
        return None


PLANNER = Role("planner", HERE / "planner.md.j2", Plan)
WORKER = Role("worker", HERE / "mend.md.j2", str, writes=True)
REVIEWER = Role(
    "reviewer", HERE / "reviewer.md.j2", Verdict, reviews=True, approves=lambda verdict: verdict.accept
)
