"""Defines the answer of a reviewer who accepts work or refuses it."""

from pydantic import Field

from superloop.model.text import in_a_row
from superloop.workflow.role import Answer, Notes


class Verdict(Answer):
    accept: bool = Field(description="True only if the whole goal is met.")
    issues: list[str] = Field(description="What must change before you would accept.")
    suggestions: Notes = Field(description="What the user should know, or could improve later.")

    @property
    def advice(self) -> list[str]:
        """What an approval leaves for the user to think about."""
        return [*self.issues, *self.suggestions]

    @property
    def complaint(self) -> str:
        return f"The reviewer did not accept the work: {in_a_row(self.issues) or 'it gave no reason'}"
