"""Defines `ProjectTests`: what a project's own test commands showed before the work."""

from collections.abc import Sequence
from dataclasses import dataclass

from superloop.model.checks import CheckResult
from superloop.model.suite import State


@dataclass(frozen=True)
class ProjectTests:
    results: Sequence[CheckResult] = ()

    def __add__(self, other: "ProjectTests") -> "ProjectTests":
        return ProjectTests([*self.results, *other.results])

    @property
    def tried(self) -> list[str]:
        return [result.command for result in self.results]

    @property
    def commands(self) -> list[str]:
        """Lists the commands that a gate can hold the work to."""
        return [result.command for result in self.results if result.can_show_breakage]

    @property
    def caveats(self) -> list[str]:
        return [_caveat(result) for result in self.results if result.is_still_red]

    def in_full(self, command: str) -> str:
        """Returns a spelling of a command under which a gate forgives none of its failures."""
        is_forgiven = any(result.command == command and result.is_still_red for result in self.results)
        return f"{command}  # every test" if is_forgiven else command


def _caveat(result: CheckResult) -> str:
    if not (result.can_show_breakage and result.suite):
        return f"The project's tests were not used, because before the work {result.cause}"
    failing = result.suite.count(State.FAILED)
    return (
        f"Before the work, {failing} of the tests of `{result.command}` failed. "
        "If it stops at a failure, the tests after that were not compared."
    )
