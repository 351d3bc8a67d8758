"""Defines the errors that a person is told of in one line. Each has a kind and an exit code."""

from superloop.model.text import masked


class Problem(Exception):
    """A command could not do what was asked. The message never holds the secret of a URL."""

    kind = "failed"
    exit_code = 1

    def __init__(self, message: str) -> None:
        super().__init__(masked(message))


class BadInput(Problem):
    """What was given is wrong, whatever state the runs are in."""

    kind = "bad_input"
    exit_code = 2


class NotFound(BadInput):
    """There is no such run, batch or schedule."""

    kind = "not_found"


class WrongState(BadInput):
    """The run, batch or schedule is not in a state that allows this."""

    kind = "conflict"


class MergeRefused(Problem):
    """The target is not in a state that allows the merge."""

    kind = "conflict"


class NeedsUpdate(MergeRefused):
    """The run's work does not fit the branch as that is now."""


class Unreadable(Problem):
    """A stored record is too new for this release, or is damaged."""

    kind = "unreadable"


class Unreachable(Problem):
    """Redis or the local stack does not answer."""

    kind = "unreachable"
    exit_code = 4


class NoRoom(Unreachable):
    """Redis is out of memory, or out of disk."""


class Unfit(Unreachable):
    """Redis is too old, or does not let our user do what is needed."""
