"""Reads the JSON that agents print."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel

from superloop.model.text import one_line

M = TypeVar("M", bound=BaseModel)
SUBJECT_ARGUMENTS = ("command", "file_path", "path", "pattern", "url", "query", "description")


def parsed(shape: type[M], line: str) -> M | None:
    """Parses a JSON line, or returns None if it has another shape, so a newer CLI's events are ignored."""
    with suppress(ValueError, RecursionError):
        # Not `model_validate_json`, which refuses the half emoji that a CLI leaves when it cuts text.
        return shape.model_validate(json.loads(line))
    return None


def edited_json(data: bytes, edit: Callable[[dict[str, Any]], object]) -> bytes:
    """Returns a JSON file with an edit applied. One that is not as the edit expects becomes empty."""
    try:
        return json.dumps(edit(json.loads(data))).encode()
    except (ValueError, TypeError, KeyError, AttributeError):
        return b"{}"


def tool_summary(name: str, arguments: dict[str, object]) -> str:
    subject = next((arguments[key] for key in SUBJECT_ARGUMENTS if key in arguments), "")
    return one_line(f"{name} {subject}")


def last_json_object(text: str) -> str | None:
    """Returns the last whole JSON object in `text`, which may be fenced or have prose round it."""
    decoder, found, start = json.JSONDecoder(), None, text.find("{")
    while start >= 0:
        try:
            end = decoder.raw_decode(text, start)[1]
            found = text[start:end]
        except ValueError:
            end = start + 1
        except RecursionError:
            break
        start = text.find("{", end)
    return found
