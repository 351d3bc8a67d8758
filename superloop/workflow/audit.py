"""Defines the auditor of `--audit`, who reads a passing change for signs that it only looks right."""

from pathlib import Path

from pydantic import Field

from superloop.model.text import one_line
from superloop.workflow.role import Answer, Role

MOST_FINDINGS = 10


class Finding(Answer):
    file: str = Field(description="The path from the working folder.")
    line: int = Field(description="The line in the file as it is now.")
    problem: str = Field(description="What the code does there in place of the real work.")


class Audit(Answer):
    findings: list[Finding] = Field(description="Empty if the checks pass because the work is done.")

    @property
    def objections(self) -> list[str]:
        return [
            f"The audit found, at {one_line(each.file)}:{each.line}: {one_line(each.problem, 400)}"
            for each in self.findings[:MOST_FINDINGS]
        ]


AUDITOR = Role("auditor", Path(__file__).with_name("templates") / "audit.md.j2", Audit, reviews=True)
