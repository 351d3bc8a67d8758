"""Exports the errors that a use case raises. Each has a `kind`, and an `exit_code` for a command."""

import errno

from superloop.model.errors import (
    BadInput,
    MergeRefused,
    NotFound,
    Problem,
    Unreachable,
    Unreadable,
    WrongState,
)
from superloop.model.text import one_line

__all__ = [
    "BadInput",
    "MergeRefused",
    "NotFound",
    "Problem",
    "Unreachable",
    "Unreadable",
    "WrongState",
    "problem_of",
]


def problem_of(error: OSError) -> Problem:
    """Words an error of the file system for a remote caller. An impossible path is bad input."""
    path = one_line(str(error.filename or ""), 200)
    message = f"{path}: {error.strerror}." if path else f"{error}."
    if error.errno in (errno.ENAMETOOLONG, errno.ELOOP, errno.ENOTDIR):
        return BadInput(f"{message} Give another path.")
    return Problem(message)
