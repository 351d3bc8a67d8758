"""Exports the errors that a use case raises. Each has a `kind`, and an `exit_code` for a command."""

from superloop.model.errors import (
    BadInput,
    MergeRefused,
    NotFound,
    Problem,
    Unreachable,
    Unreadable,
    WrongState,
)

__all__ = ["BadInput", "MergeRefused", "NotFound", "Problem", "Unreachable", "Unreadable", "WrongState"]
