"""Errors that a person is told of in one line, each with its exit code."""


class Problem(Exception):
    """A command could not do what was asked."""

    exit_code = 1


class BadInput(Problem):
    exit_code = 2


class Unreachable(Problem):
    exit_code = 4


class NoRoom(Unreachable):
    """Redis is out of memory, or out of disk."""
