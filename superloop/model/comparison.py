"""Compares a command's tests with what they were at the start, and says what that means for the work."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum, auto
from typing import NamedTuple, Self

from superloop.model.stored import StoredValue
from superloop.model.suite import SEPARATOR, State, Suite, containers_of, selects
from superloop.model.text import listing

PASSED, FAILED, SKIPPED = State.PASSED, State.FAILED, State.SKIPPED
NAMES_SHOWN = 20


class Change(StrEnum):
    MENDED = auto()
    STILL_PASS = auto()
    ADDED = auto()
    RENAMED = auto()
    """The test is gone, and a new one stands in for it."""
    BROKEN = auto()
    NEW_FAILURES = auto()
    STILL_FAIL = auto()
    TOLERATED = auto()
    NEWLY_SKIPPED = auto()
    NOT_RUN = auto()
    """The test had to be seen to pass, and is gone."""
    REMOVED = auto()
    """The test passed at the start, and is gone."""
    SKIPPED = auto()
    """The test is skipped, and did not run at the start either."""


WORDS = {
    Change.MENDED: "mended",
    Change.STILL_PASS: "still pass",
    Change.ADDED: "added",
    Change.RENAMED: "moved or renamed",
    Change.BROKEN: "broken",
    Change.NEW_FAILURES: "new and failing",
    Change.STILL_FAIL: "failed before and still fail",
    Change.TOLERATED: "failed before and tolerated",
    Change.NEWLY_SKIPPED: "newly skipped",
    Change.NOT_RUN: "failed before and did not run",
    Change.REMOVED: "passed before and did not run",
    Change.SKIPPED: "skipped",
}
PLAIN_WORDS = {
    **dict.fromkeys([Change.STILL_PASS, Change.ADDED], "pass"),
    **dict.fromkeys([Change.STILL_FAIL, Change.NEW_FAILURES], "fail"),
    Change.TOLERATED: "fail and are tolerated",
}
FAILING = (Change.BROKEN, Change.NEW_FAILURES, Change.STILL_FAIL)
LOST = (Change.NEWLY_SKIPPED, Change.NOT_RUN, Change.REMOVED)
BY_STATES: dict[tuple[State | None, State | None], Change] = {
    (FAILED, PASSED): Change.MENDED,
    (FAILED, FAILED): Change.STILL_FAIL,
    (FAILED, SKIPPED): Change.NEWLY_SKIPPED,
    (FAILED, None): Change.NOT_RUN,
    (PASSED, PASSED): Change.STILL_PASS,
    (PASSED, FAILED): Change.BROKEN,
    (PASSED, SKIPPED): Change.NEWLY_SKIPPED,
    (PASSED, None): Change.REMOVED,
    (None, PASSED): Change.ADDED,
    (None, FAILED): Change.NEW_FAILURES,
    (None, SKIPPED): Change.SKIPPED,
}
# Tests that have no names are paired by their states, with the worst reading that fits the counts first.
PAIRING = [
    *[(SKIPPED, SKIPPED), (FAILED, FAILED), (PASSED, FAILED), (FAILED, SKIPPED), (PASSED, SKIPPED)],
    *[(PASSED, PASSED), (FAILED, PASSED), (SKIPPED, PASSED)],
]
SKIPS_LAST = sorted(PAIRING, key=lambda pair: pair in [(FAILED, SKIPPED), (PASSED, SKIPPED)])


class Comparison(StoredValue, frozen=True):
    """What became of a command's tests. The keys are the values of `Change`."""

    counts: dict[str, int] = {}
    names: dict[str, list[str]] = {}
    """The ids that are known. Those of the tests that still pass are left out."""
    counts_only: bool = False
    """True if the runner does not name all of its tests."""
    start_known: bool = True
    """False if there are no earlier results, because this is the start or nothing was reported then."""
    report_missing: bool = False
    """True if the command reported tests at the start, and reports none now."""
    unmatched: list[str] = []
    """The `--must-pass` globs that match no test."""

    def count(self, *changes: Change) -> int:
        return sum(self.counts.get(change, 0) for change in changes)

    def named(self, *changes: Change) -> list[str]:
        return [name for change in changes for name in self.names.get(change, [])]

    @property
    def summary(self) -> str:
        if self.report_missing:
            return "it reported its tests at the start, and reports none now"
        parts = [f"{self.count(change)} {self._word(change)}" for change in Change if self.count(change)]
        parts += [f"no test matches {pattern}" for pattern in self.unmatched]
        return (", ".join(parts) or "no test ran") + (", by counts" if self.counts_only else "")

    def listed(self, *changes: Change) -> list[str]:
        """Returns a sentence for each of these changes that has named tests."""
        return [
            f"{self._word(change).capitalize()}: {listing(self.named(change), total=self.count(change))}."
            for change in changes
            if self.named(change)
        ]

    @property
    def brief(self) -> Self:
        """The same counts with only the first names, for what is stored on every save."""
        names = {change: names[:NAMES_SHOWN] for change, names in self.names.items()}
        return self.model_copy(update={"names": names})

    def with_stand_ins(self, original: "Comparison") -> Self:
        """Counts the lost tests as renamed. `original` is the result of running the tests as they were."""
        counts, names = dict(original.counts), dict(original.names)
        renamed = self.count(*LOST) - original.count(*LOST)
        counts[Change.RENAMED] = original.count(Change.RENAMED) + renamed
        counts[Change.ADDED] = self.count(Change.ADDED) - renamed
        names[Change.RENAMED], names[Change.ADDED] = self.named(*LOST), self.named(Change.ADDED)
        return self.model_copy(update={"counts": +Counter(counts), "names": names})

    def _word(self, change: Change) -> str:
        return (WORDS if self.start_known else WORDS | PLAIN_WORDS)[change]


class Pair(NamedTuple):
    """A test, with its state at the start and now. The name is empty if the runner gave none."""

    name: str
    before: State | None
    after: State | None


def compare(
    start: Suite | None,
    now: Suite | None,
    must_pass: Sequence[str] = (),
    *,
    tolerant: bool = False,
    skips_are_new: bool = False,
) -> Comparison:
    """Sorts each test into a `Change`, by its states at the start and now.

    If `tolerant`, a test that failed at the start may go on failing, unless `must_pass` selects it.
    If `skips_are_new`, a skipped test with no name is taken for a new one, as far as the counts allow.
    """
    found: dict[Change, list[str]] = defaultdict(list)
    pairing = SKIPS_LAST if skips_are_new else PAIRING
    for name, before, after in _pairs(start or Suite(), now or Suite(), pairing):
        is_wanted = any(selects(pattern, name) for pattern in must_pass if name)
        change = BY_STATES.get((None if before is SKIPPED else before, after))
        if change is Change.STILL_FAIL and tolerant and not is_wanted:
            change = Change.TOLERATED
        elif change is Change.NOT_RUN and tolerant and not is_wanted:
            change = Change.REMOVED
        elif change is Change.SKIPPED and is_wanted:
            change = Change.STILL_FAIL if before else Change.NEW_FAILURES
        if change:
            found[change].append(name)
    _match_unstable_ids(found)
    named = {change: [*filter(None, names)] for change, names in found.items() if change != Change.STILL_PASS}
    return Comparison(
        counts={change.value: len(names) for change, names in found.items() if names},
        names={change.value: names for change, names in named.items() if names},
        counts_only=any(suite.unnamed for suite in (start, now) if suite),
        start_known=start is not None and start is not now,
        report_missing=now is None and bool(start and (start.named or start.unnamed)),
    )


def _pairs(start: Suite, now: Suite, pairing: list[tuple[State, State]]) -> Iterator[Pair]:
    gone = {name: state for name, state in start.named.items() if name not in now.named}
    opened: dict[str, list[tuple[str, State]]] = defaultdict(list)
    new: dict[str, State] = {}
    for name, state in now.named.items():
        if name in start.named:
            yield Pair(name, start.named[name], state)
        elif container := next((each for each in _earlier_ids(name) if each in gone), None):
            opened[container].append((name, state))
        else:
            new[name] = state
    for container, tests in opened.items():
        yield from _inherit(gone.pop(container), tests)
    yield from _by_counts(
        Suite(named=gone, unnamed=start.unnamed), Suite(named=new, unnamed=now.unnamed), pairing
    )


def _earlier_ids(name: str) -> list[str]:
    """Returns the ids that a test may have had before it loaded. unittest then gives only one part of it."""
    return [*containers_of(name), *SEPARATOR.split(name)]


def _inherit(before: State, tests: list[tuple[str, State]]) -> Iterator[Pair]:
    """Pairs the tests of a file that did not load at the start, or the cases of a test that had none."""
    any_ran = any(state is not SKIPPED for _, state in tests)
    for name, state in tests:
        yield Pair(name, None if any_ran and state is SKIPPED else before, state)


def _by_counts(start: Suite, now: Suite, pairing: list[tuple[State, State]]) -> Iterator[Pair]:
    """Pairs the tests that have no namesake. Two that both have names are never the same test."""
    old, new = (
        {state: [*suite.names(state), *[""] * suite.unnamed.get(state, 0)] for state in State}
        for suite in (start, now)
    )
    for before, after in pairing:
        olds, news = old[before], new[after]
        while olds and news and not (olds[-1] and news[-1]):
            if olds[0] and not news[-1]:
                yield Pair(olds.pop(0), before, after)
                news.pop()
            else:
                olds.pop()
                yield Pair(news.pop(0 if news[0] else -1), before, after)
    yield from (Pair(name, state, None) for state, names in old.items() for name in names)
    yield from (Pair(name, None, state) for state, names in new.items() for name in names)


def _match_unstable_ids(found: dict[Change, list[str]]) -> None:
    """Takes a passing test for the same one if only its parameters, or numbers such as a time, differ."""
    spare: dict[str, list[str]] = defaultdict(list)
    for name in found[Change.ADDED]:
        spare[_stable_part(name)].append(name)
    removed = []
    for name in found[Change.REMOVED]:
        if twins := spare[_stable_part(name)]:
            found[Change.STILL_PASS].append(twins.pop())
        else:
            removed.append(name)
    found[Change.REMOVED], found[Change.ADDED] = removed, [name for names in spare.values() for name in names]


def _stable_part(name: str) -> str:
    return re.sub(r"\[.*|\d+", "", name)
