"""Defines `TolerantAnswer`, which reads what a model plainly meant, so that a spelling costs no strike."""

import math
import re
from typing import Any, Literal, get_args, get_origin

from pydantic import model_validator

from superloop.workflow import Answer

SYNONYMS = {
    "true": ("yes", "confirmed"),
    "false": ("no", "refuted", "ruled out"),
    "undecidable": ("undecided", "inconclusive", "unknown"),
    "approve": ("approved", "accept", "accepted"),
    "reject": ("rejected",),
    "rediagnose": ("re diagnose",),
    "medium": ("med", "moderate"),
}


class TolerantAnswer(Answer):
    """An answer whose values are fitted to their fields before they are validated.

    Its schema is unchanged, and a value that could mean two things is still refused.
    """

    @model_validator(mode="before")
    @classmethod
    def _fit_values(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        return {
            name: fitted(given[name], field.annotation)
            for name, field in cls.model_fields.items()
            if name in given and (given[name] is not None or field.is_required())
        }


def fitted(value: object, kind: Any) -> object:
    """Returns the value as the type `kind` would spell it, or unchanged if its meaning is not plain."""
    if get_origin(kind) is list:
        return [fitted(item, *get_args(kind)) for item in _as_list(value)]
    if get_origin(kind) is Literal:
        return _choice(value, {choice: choice for choice in get_args(kind)})
    if kind is bool:
        return False if value is None else _choice(value, {"true": True, "false": False})
    if kind is int and re.fullmatch(r"[1-9]\d{0,8}(\.\d+)?", str(value)):
        return math.ceil(float(str(value)))
    if kind is str and value is None:
        return ""
    return value


def joined(value: object) -> object:
    """Turns a list of lines into one text. It is for prose, since a list could be a command's arguments."""
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "\n".join(value)
    return value


def _as_list(value: object) -> list[object]:
    if isinstance(value, list):
        return value
    return [] if value in (None, "") else [value]


def _choice(value: object, choices: dict[str, object]) -> object:
    said = _words(str(value))
    for name, choice in choices.items():
        if said in (_words(name), *SYNONYMS.get(name, ())):
            return choice
    return value


def _words(text: str) -> str:
    return re.sub(r"[\s_-]+", " ", text.casefold()).strip(" .")
