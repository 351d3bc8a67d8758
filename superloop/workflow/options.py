"""Lets a workflow declare options of its own, which users give like any other setting."""

from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel

from superloop.model.settings import Settings


@dataclass(frozen=True)
class Flag:
    """A field that is annotated with this is also an option of `start`, not only a config key."""

    metavar: str
    help: str


class Options(BaseModel, frozen=True):
    """The base of a workflow's options. Every field needs a default.

    A repository may set only the fields that are annotated with an `InRepository` rule.
    """

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Reads this workflow's options from a run's settings."""
        return cls.model_validate(settings.model_extra or {})
