"""Defines the agent roles of the `review` workflow, the reviewer's answer, and the result of a round."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from superloop.workflow import Answer, CheckReport, Role
from superloop.workflow.unstable import TestCommands, in_a_row, one_line

HERE = Path(__file__).parent


class Verdict(Answer):
    score: float = Field(ge=1, le=10, description="From 1 to 10. This number alone decides.")
    issues: list[str] = Field(description="What must change, each specific enough to act on.")
    suggestions: list[str] = Field(description="What would be better, but need not change.")

    @property
    def findings(self) -> set[tuple[str, ...]]:
        """Returns the issues without their order, letter case or punctuation, for comparing rounds."""
        return {tuple(re.findall(r"\w+", issue.casefold())) for issue in self.issues}


class VerdictWithTests(Verdict):
    """The answer of a reviewer whom no check of the user's backs."""

    test_commands: TestCommands = Field(description="What runs the tests that the project has already.")


@dataclass(frozen=True)
class Round:
    HEADINGS: ClassVar = ["Round", "Score", "Checks", "Issues"]

    number: int
    answer: str
    gate: CheckReport
    verdict: Verdict

    @property
    def row(self) -> list[str]:
        checks = "fail"
        if self.gate.passed:
            checks = "pass" if self.gate.results or self.gate.hidden_passed else "none"
        return [str(self.number), f"{self.verdict.score:g}/10", checks, in_a_row(self.verdict.issues)]

    def headline(self, pass_score: int) -> str:
        issues = f" Issues: {in_a_row(self.verdict.issues)}" if self.verdict.issues else ""
        return f"Round {self.number} scores {self.verdict.score:g}/10; the pass mark is {pass_score}.{issues}"

    def repeats(self, last: "Round") -> bool:
        """Tells whether this round made no progress on the last.

        A better score is progress even with no change to the files, because the answer may be the work.
        """
        same_work = self.gate.commit == last.gate.commit
        return (
            same_work
            and self.verdict.findings == last.verdict.findings
            and self.verdict.score <= last.verdict.score
        )

    def shortfall(self, pass_score: int) -> str:
        parts = [f"The last score was {self.verdict.score:g}; the pass mark is {pass_score}."]
        if not self.gate.passed:
            parts.append(self.gate.complaint.partition("\n")[0])
        if self.verdict.issues:
            parts.append(f"Open issues: {in_a_row(self.verdict.issues)}")
        return one_line(" ".join(parts), 600)


EXECUTOR = Role("executor", HERE / "executor.md.j2", str, writes=True)
REVIEWER = Role("reviewer", HERE / "reviewer.md.j2", Verdict, reviews=True, prefers=("gemini", "codex"))
