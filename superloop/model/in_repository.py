"""Defines what a repository's superloop.toml may do with a setting.

A setting's field is annotated with one of these rules. A field that has none cannot be set there.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class InRepository:
    """Both functions take the repository's value, and then the user's value or the default."""

    permits: Callable[[Any, Any], bool] = lambda asked, allowed: True
    combine: Callable[[Any, Any], Any] = lambda asked, allowed: asked
    is_only_default: bool = False
    """If true, the repository's value counts only where the user has given none."""


def joined(asked: list[Any], allowed: list[Any]) -> list[Any]:
    return [*allowed, *(item for item in asked if item not in allowed)]


FREE = InRepository()
"""The setting limits nothing. On a table, this leaves the decision to the fields inside it."""
DEFAULT_ONLY = InRepository(is_only_default=True)
ADDS = InRepository(combine=joined)
"""The repository's items follow the user's, which all stay."""
AT_MOST = InRepository(permits=lambda asked, allowed: allowed is None or asked <= allowed)
"""A number may be lowered, and a switch turned off. None is no limit."""
AT_LEAST = InRepository(permits=lambda asked, allowed: allowed is not None and asked >= allowed)
"""A number may be raised, and a switch turned on. None is left to the workflow, which may want more."""
SUBSET = InRepository(permits=lambda asked, allowed: set(asked) <= set(allowed))
