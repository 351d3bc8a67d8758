"""Defines a question that a run asks a person, and the answer."""

from pydantic import BaseModel, Field

from superloop.model.errors import BadInput
from superloop.model.stored import StoredValue
from superloop.model.text import one_line

NEEDS_NOTE = 'That choice needs your words. Add --note "TEXT".'


class Choice(BaseModel, frozen=True):
    key: str
    note: str = ""
    """What the person added in their own words."""


class Question(StoredValue, frozen=True):
    text: str
    """The question itself. Its first line must make sense alone."""
    choices: dict[str, str]
    """The meaning of each choice, by its one-word key."""
    recommended: str | None = None
    needs_note: list[str] = Field(default=[], exclude_if=lambda keys: not keys)
    """The choices that mean nothing without the person's own words."""

    @property
    def explained(self) -> dict[str, str]:
        """Each choice's meaning on one line, with the recommended one marked."""
        meanings = {key: one_line(meaning) for key, meaning in self.choices.items()}
        if self.recommended in meanings:
            meanings[self.recommended] += " (recommended)"
        return meanings

    def choose(self, typed: str, note: str | None = None) -> Choice:
        """Returns the choice that `typed` names, by its key in any letter case or by its number."""
        for number, key in enumerate(self.choices, 1):
            if typed.strip().casefold() in (key.casefold(), str(number)):
                if key in self.needs_note and not (note or "").strip():
                    raise BadInput(NEEDS_NOTE)
                return Choice(key=key, note=note or "")
        raise BadInput(
            f"{typed!r} is not an answer to this question. Choose from: {', '.join(self.choices)}."
        )
