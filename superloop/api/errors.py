"""The errors that a use case raises. `Problem.kind` tells them apart, and `exit_code` is for a command."""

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
