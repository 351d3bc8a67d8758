"""Defines what a test runner reported about single tests, and how users' globs select them."""

import glob
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum, auto
from fnmatch import translate
from functools import lru_cache
from typing import Self

from superloop.model.stored import StoredValue
from superloop.model.text import one_line

SEPARATOR = re.compile(r"::| > |[/.]|(?=\[)")
"""Separates the parts of a test's id: its file or package, its groups, its name and its parameters."""
TO_BE_ADDED = "new:"
"""With this prefix, a `--must-pass` glob may match nothing at the start."""
ID_CHARACTERS = 400


class State(StrEnum):
    PASSED = auto()
    FAILED = auto()
    SKIPPED = auto()


class Suite(StoredValue, frozen=True):
    """The tests of one run of a command."""

    named: dict[str, State] = {}
    unnamed: dict[State, int] = {}
    """The number of tests that the runner counted and did not name."""

    @classmethod
    def of(cls, tests: Iterable[tuple[str, State]], totals: Mapping[State, int] | None = None) -> Self:
        """Numbers the tests that share an id. `totals` are the runner's own counts, if it may omit names."""
        named, seen = {}, Counter[str]()
        for raw, state in tests:
            name = one_line(raw, ID_CHARACTERS)
            seen[name] += 1
            named[name if seen[name] == 1 else f"{name} ({seen[name]})"] = state
        return cls(named=named, unnamed=dict(Counter(totals) - Counter(named.values())))

    @classmethod
    def merged(cls, suites: Iterable["Suite"], *, exited_0: bool) -> Self:
        """Joins the runs of one command. If a test ran twice, the state that fits the exit code counts."""
        ranking = [State.SKIPPED, State.FAILED, State.PASSED]
        if not exited_0:
            ranking = [State.SKIPPED, State.PASSED, State.FAILED]
        named: dict[str, State] = {}
        unnamed = Counter[State]()
        for suite in suites:
            unnamed.update(suite.unnamed)
            for name, state in suite.named.items():
                named[name] = max(state, named.get(name, state), key=ranking.index)
        return cls(named=named, unnamed=dict(unnamed))

    def names(self, state: State) -> list[str]:
        return [name for name, own in self.named.items() if own is state]

    def count(self, state: State) -> int:
        return len(self.names(state)) + self.unnamed.get(state, 0)


def containers_of(name: str) -> Iterator[str]:
    """Yields the ids of the groups, files and packages that hold a test, from the innermost outward."""
    for separator in reversed([*SEPARATOR.finditer(name)]):
        yield name[: separator.start()]


def selects(pattern: str, name: str) -> bool:
    """Returns True if a glob matches a test's id, or some whole parts of it in a row."""
    return bool(_compiled(pattern).search(name))


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> re.Pattern[str]:
    # Brackets usually hold a test's parameters, so they also match themselves.
    text = pattern.removeprefix(TO_BE_ADDED).strip().removeprefix("./").rstrip("/")
    literal = "".join(part if part in "*?" else glob.escape(part) for part in text)
    forms = "|".join(re.sub(r"\\[Zz]$", "", translate(form)) for form in dict.fromkeys([text, literal]))
    return re.compile(rf"(?:^|{SEPARATOR.pattern})(?:{forms})(?:$|{SEPARATOR.pattern})")
