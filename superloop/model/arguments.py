"""Refuses the arguments that no front end should pass on: unknown names, and text that cannot be stored."""

import re
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher

from superloop.model.errors import BadInput
from superloop.model.text import code_point, listing, one_line

MIN_LIKENESS = 0.6
MAX_DEPTH = 20
NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")


class UnknownArgument(BadInput, TypeError):
    """It is also a TypeError, which is what Python raises for an unknown keyword."""


def refuse_unknown(given: Iterable[str], known: Collection[str], noun: str = "an argument") -> None:
    for name in given:
        if name not in known:
            raise UnknownArgument(f"{one_line(name, 100)!r} is not {noun} here. {suggestion(name, known)}")


def suggestion(name: str, known: Collection[str]) -> str:
    """Returns a sentence with the known name that is nearest to `name`, and others if none is near."""

    def likeness(other: str) -> float:
        return SequenceMatcher(None, name[:100].lower().lstrip("-"), other.lstrip("-")).ratio()

    nearest = sorted(sorted(known), key=likeness, reverse=True)
    if not nearest:
        return "There are none."
    if likeness(nearest[0]) >= MIN_LIKENESS:
        return f"Did you mean {nearest[0]}?"
    return f"Choose from: {listing(nearest)}."


def require_text(value: object, place: tuple[str, ...] = ()) -> None:
    """Refuses JSON that holds a NUL or a lone surrogate, which no file, command or record can take."""
    where = one_line(".".join(place), 100)
    if len(place) > MAX_DEPTH:
        raise BadInput(f"{where} is nested more than {MAX_DEPTH} levels deep.")
    if isinstance(value, dict):
        for key, item in value.items():
            require_text(key, (*place, str(key)))
            require_text(item, (*place, str(key)))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            require_text(item, (*place, str(index)))
    elif isinstance(value, str) and (found := NOT_TEXT.search(value)):
        what = "a NUL" if found[0] == "\0" else "half of a character, as when text is cut inside an emoji"
        raise BadInput(f"{where} holds {code_point(found[0])}, which is {what}. Remove it.")
