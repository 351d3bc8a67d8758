"""Defines the answer of a reviewer who accepts work or refuses it."""

from pydantic import Field

from superloop.workflow.role import Answer


class Verdict(Answer):
    accept: bool = Field(description="True only if the whole goal is met.")
    issues: list[str] = Field(description="What must change before you would accept.")

    @property
    def complaint(self) -> str:
        return f"The reviewer did not accept the work: {'; '.join(self.issues) or 'it gave no reason'}"
