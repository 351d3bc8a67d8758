"""Reads test results from what a runner prints: unittest, cargo test, go test, TAP, or a line of totals.

Each reader yields one suite for every run that got as far as its totals. The totals make up for the names
that a quiet mode, a pipe through `tail` or a test's own output has hidden. A test that began and never
ended has failed.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from superloop.model.suite import State, Suite, containers_of

PASSED, FAILED, SKIPPED = State.PASSED, State.FAILED, State.SKIPPED
STATES = {
    **dict.fromkeys(["ok", "pass", "passed", "passing", "xpassed"], PASSED),
    **dict.fromkeys(["fail", "failed", "failing", "error", "errors", "unexpected"], FAILED),
    **dict.fromkeys(["skip", "skipped", "ignored", "pending", "todo", "xfailed", "expected"], SKIPPED),
}
UNITTEST_END = re.compile(r"^Ran (\d+) tests? in \S+\n\n(?:OK|FAILED|NO TESTS RAN)(.*)$", re.MULTILINE)
UNITTEST_LINE = re.compile(
    r"^(\S+) \(([\w.]+)\)(?:\n(?!\S+ \([\w.]+\)).*?)? \.\.\. (ok|skipped|expected)\b", re.MULTILINE
)
UNITTEST_FAILURE = re.compile(r"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \(([\w.]+)\)", re.MULTILINE)
CARGO_END = re.compile(r"^test result: \w+\. (\d+ passed; \d+ failed; \d+ ignored).*$", re.MULTILINE)
CARGO_START = re.compile(r"^running \d+ tests?$", re.MULTILINE)
CARGO_TARGET = re.compile(r"^ +Running (?:unittests )?(\S+) \(", re.MULTILINE)
CARGO_LINE = re.compile(r"^(?:test (.+?) \.\.\. (ok|FAILED|ignored)\b|(.+) --- (FAILED)$)", re.MULTILINE)
CARGO_FAILURES = re.compile(r"^failures:\n((?:    .+\n)+)\n\Z", re.MULTILINE)
GO_END = re.compile(r"^(ok  |FAIL)\t(\S+)[\t ].*$", re.MULTILINE)
GO_START = re.compile(r"^=== RUN +(\S+)$", re.MULTILINE)
GO_LINE = re.compile(r"(^ +)?--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$", re.MULTILINE)
GO_EVENT = re.compile(
    r'^\{.*"Action":"(pass|fail|skip)","Package":"([^"]+)"(?:,"Test":"(.+?)")?[,}]', re.MULTILINE
)
TAP_PLAN = re.compile(r"^1\.\.\d+", re.MULTILINE)
TAP_LINE = re.compile(r"^( *)(not )?ok \d+(?: -)? *(.*?)( # (?i:skip|todo).*)?$", re.MULTILINE)
TOTALS = re.compile(
    r"^(?:=* ?(\d+ \w+(?:, \d+ \w+)*) in [\d.]+s.*"  # pytest
    r"|Tests: +(.+) \d+ total| +Tests +(.+) \(\d+\)"  # jest, vitest
    r"| +Summary \[.*\] \S+ tests? run: (.+)"  # cargo nextest
    r"|  (\d+ passing \(\w+\)(?:\n  \d+ \w+)*))$",  # mocha
    re.MULTILINE,
)
PYTEST_FAILURE = re.compile(r"^(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - .*)?$", re.MULTILINE)


def read(text: str) -> list[Suite]:
    """Returns the suites in a runner's output.

    Totals come first, since a runner that prints them may quote another's output in a failure.
    """
    return [*_totals(text)] or [*_unittest(text), *_cargo(text), *_go(text), *_go_json(text), *_tap(text)]


def _unittest(text: str) -> Iterator[Suite]:
    for body, end in _runs(UNITTEST_END, text):
        tests = {_unittest_id(name, group): STATES[word] for name, group, word in UNITTEST_LINE.findall(body)}
        failed = {_unittest_id(name, group): FAILED for name, group in UNITTEST_FAILURE.findall(body)}
        skipped = sum(map(int, re.findall(r"(?:skipped|expected failures)=(\d+)", end[2])))
        # Each failing subtest is counted, so the totals are used only when no failure is named.
        failures = len(failed) or sum(map(int, re.findall(r"(?:[(,] ?failures|errors)=(\d+)", end[2])))
        totals = {PASSED: int(end[1]) - skipped - failures, FAILED: failures, SKIPPED: skipped}
        yield Suite.of((tests | failed).items(), totals)


def _unittest_id(name: str, group: str) -> str:
    if group.startswith("unittest.loader."):  # this stands for a module that did not load
        return name
    if name.startswith(("setUp", "tearDown")):
        return group
    return f"{group.removesuffix(f'.{name}')}.{name}"  # before Python 3.11, the group lacks the name


def _cargo(text: str) -> Iterator[Suite]:
    for body, end in _runs(CARGO_END, text):
        tests = {
            name or quiet: STATES[(word or failed).lower()]
            for name, word, quiet, failed in CARGO_LINE.findall(body)
        }
        for listed in CARGO_FAILURES.findall(body):
            tests |= {name.strip(): FAILED for name in listed.splitlines()}
        prefix = "".join(f"{target}::" for target in CARGO_TARGET.findall(body)[-1:])
        bare = {re.sub(r" - (should panic|compile( fail)?)$", "", name): tests[name] for name in tests}
        # A doctest's id holds its line, which moves with every edit above it.
        in_order = sorted(bare, key=lambda name: [*map(int, re.findall(r" \(line (\d+)\)$", name))])
        named = ((prefix + re.sub(r" \(line \d+\)$", "", name), bare[name]) for name in in_order)
        yield Suite.of(named, _counts(end[1]))
    ended = len(CARGO_END.findall(text))
    if (unfinished := len(CARGO_START.findall(text)) - ended) > 0 and (ended or CARGO_TARGET.search(text)):
        yield Suite(unnamed={FAILED: unfinished})  # a test ended its whole process


def _go(text: str) -> Iterator[Suite]:
    for body, end in _runs(GO_END, text):
        lines, started = GO_LINE.findall(body), GO_START.findall(body)
        # Only a subtest is indented, so any other such line is quoted by a test.
        own = {*started, *(name for indent, _, name in lines if not indent)}
        ended = [(name, STATES[word.lower()]) for _, word, name in lines if name.partition("/")[0] in own]
        unfinished = Counter(started) - Counter(name for name, _ in ended)
        tests = [
            (f"{end[2]}.{name}", state)
            for name, state in [*ended, *dict.fromkeys(unfinished, FAILED).items()]
        ]
        if end[1] == "FAIL":
            tests.append((end[2], FAILED))
        yield Suite.of(innermost(tests))


def _go_json(text: str) -> Iterator[Suite]:
    tests: dict[str, list[tuple[str, State]]] = defaultdict(list)
    for word, package, name in GO_EVENT.findall(text):
        if name:
            tests[package].append((f"{package}.{name}", STATES[word]))
            continue
        if word == "fail":
            tests[package].append((package, FAILED))
        yield Suite.of(innermost(tests.pop(package, [])))


def _tap(text: str) -> Iterator[Suite]:
    if not (TAP_PLAN.search(text) and (lines := TAP_LINE.findall(text))):
        return
    # A subtest is indented, and comes before the line of its group.
    tests, groups = [], list[str]()
    for indent, fails, name, directive in reversed(lines):
        groups = [*groups[: len(indent) // 4], name]
        state = FAILED if fails else PASSED
        tests.append((" > ".join(groups), SKIPPED if directive else state))
    yield Suite.of(innermost(tests[::-1], " > "))


def _totals(text: str) -> Iterator[Suite]:
    for body, end in _runs(TOTALS, text):
        if totals := _counts("".join(filter(None, end.groups()))):
            yield Suite.of(dict.fromkeys(PYTEST_FAILURE.findall(body), FAILED).items(), totals)


def innermost(tests: list[tuple[str, State]], separator: str = "") -> Iterable[tuple[str, State]]:
    """Leaves out each group that only sums up its own tests."""
    groups: dict[str, set[State]] = {}
    for name, state in tests:
        for container in containers_of(name):
            if name.startswith(container + separator):
                groups.setdefault(container, set()).add(state)
    return (
        (name, state)
        for name, state in tests
        if name not in groups or (state is FAILED and FAILED not in groups[name])
    )


def _runs(last_line: re.Pattern[str], text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Yields the text of each run, with the match of the line that ends it."""
    start = 0
    for end in last_line.finditer(text):
        yield text[start : end.start()], end
        start = end.end()


def _counts(text: str) -> Counter[State]:
    totals = Counter[State]()
    for number, word in re.findall(r"(\d+) ([a-z]+)", text):
        if word in STATES:
            totals[STATES[word]] += int(number)
    return totals
