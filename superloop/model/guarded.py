"""Decides which files are guarded: the tests, expectations and configuration that give a check its meaning.

An agent could make a check pass by weakening them, so a run's work may not change them unnoticed.
"""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from superloop.model import inline_tests
from superloop.model.globs import matches

TESTS = (
    *("test", "tests", "Tests", "__tests__", "spec", "e2e", "testdata", "__snapshots__"),
    *("test_*.*", "test.*", "tests.*", "*_test.*", "*_tests.*", "*.test.*", "*.spec.*", "*_spec.*"),
    *("*Test.*", "*Tests.*", "*.bats"),
)
TEST_MODULES = ("test_*.py", "*_test.*", "*.test.*", "*.spec.*", "*_spec.*")
"""A runner loads these because of their names, so no other test has a reason to need one."""
TEST_DATA = ("*testcases", "test_data", "test-data", "__fixtures__", "__mocks__", "*.snap", "*.ambr")
EXPECTATIONS = (
    *("*fixture*", "*golden*", "snapshots", "*.snapshot", "*expected*", "*.approved.*", "*.verified.*"),
    *("cassettes", "*.want", "want.*"),
)
"""Source files have such names too, so these count only for other files."""
SOURCES = (
    *("*.py", "*.[jt]s", "*.[jt]sx", "*.[cm]js", "*.go", "*.rs", "*.rb", "*.java", "*.php", "*.sh", "*.bats"),
    *("*.[ch]", "*.[ch]pp", "*.cc", "*.cs", "*.kt", "*.swift"),
)
PROSE = ("*.md", "*.rst", "*.txt")
COMPARISON = re.compile(r"(?<![\w-])(?<!git )(?:diff|cmp) +((?:<\([^)]*\)|[^|;&>\n])*)")
RUNNER_CONFIG = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py"),
    *(".coveragerc", "mypy.ini", ".mypy.ini", "ruff.toml", ".ruff.toml", ".flake8"),
    *("Makefile", "makefile", "GNUmakefile", "*.mk", "justfile", "Justfile", "Rakefile", "Taskfile.y*ml"),
    *("jest.config.*", "jest.setup.*", "vitest.config.*", "playwright.config.*", "karma.conf.*", ".mocharc*"),
    *(".npmrc", ".eslintrc*", "eslint.config.*", ".rspec", "phpunit.xml*", "gradlew", "mvnw", "main_test.go"),
    # Python would run these in place of the runner, or before it.
    *("/pytest.py", "/pytest/", "/unittest.py", "/unittest/", "sitecustomize.py", "usercustomize.py"),
)
RUNNERS = {"pytest", "coverage", "tox", "mypy", "ruff", "flake8", "scripts", "jest", "mocha", "ava", "config"}
BUILD_FILES = (
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "tsconfig.json",
    "vite.config.js",
    "vite.config.ts",
)
MANIFESTS = ("package.json", "pyproject.toml", "setup.cfg", *BUILD_FILES)
LEAVES_OUT = re.compile(
    r".*(?:skip|exclude|include\b|ignore|enabled|onlyIf|NoTests|noCheck|strict).*", re.IGNORECASE
)
SKIPS = re.compile(r"\b(?:SkipTest|importorskip|xfail|pytest\b.*\bskip)\b")
RECIPES = [("make", "Makefile"), ("just", "justfile"), ("just", "Justfile")]
SAYS_CHECK = re.compile(r"(?<![a-z])(run)?(check|test|verify|validate)s?(?![a-z])", re.IGNORECASE)


def runner_part(file: str, text: str) -> object:
    """Returns what a manifest says about running tests, without what it says about dependencies."""
    if _name(file) in BUILD_FILES:
        return LEAVES_OUT.findall(text)
    try:
        if file.endswith(".json"):
            sections = dict(json.loads(text or "{}"))
        elif file.endswith(".toml"):
            sections = dict(tomllib.loads(text).get("tool", {}))
        else:
            (parser := configparser.RawConfigParser()).read_string(text)
            sections = {name: dict(parser[name]) for name in parser.sections()}
    except (ValueError, TypeError, configparser.Error):
        return text
    return {name: value for name, value in sections.items() if RUNNERS.intersection(name.split(":"))}


@dataclass(frozen=True)
class Guard:
    """Tells which files are guarded for a set of checks. Paths are relative to the working folder."""

    commands: Sequence[str]
    protect: Sequence[str]
    may_edit: Sequence[str]
    at_start: set[str]
    before: Callable[[str], str]
    after: Callable[[str], str]
    """`before` and `after` return a file's text before and after the work."""

    def is_script(self, file: str) -> bool:
        """Returns True for a test script that a check runs. A check may `cd`, so the path's end is enough."""
        return bool(SAYS_CHECK.search(_name(file))) and _names(self._run, file)

    def is_test(self, file: str) -> bool:
        return self.is_script(file) or matches(file, TESTS)

    def is_expectation(self, file: str) -> bool:
        """Returns True for a golden file, a snapshot or a fixture, known by its name or by a `diff` of it."""
        return _looks_expected(file) or _names(self._compared, file)

    def with_old_tests(self, file: str) -> str | None:
        """Returns a source file's new code with its old inline tests, or None if those have not changed."""
        is_whole = self.is_test(file) or matches(file, [*self.protect, *RUNNER_CONFIG, *TEST_DATA])
        if is_whole or not inline_tests.may_hold_tests(file) or not (after := self.after(file)):
            return None
        mixed = inline_tests.with_old_tests(file, f"{self.before(file)}\n", f"{after}\n")
        return None if mixed == f"{after}\n" else mixed

    def gains_skip(self, file: str) -> bool:
        """Returns True if Python code that is no test has learnt to skip the test that calls it."""
        if not file.endswith(".py") or self.is_test(file) or matches(file, [*RUNNER_CONFIG, *self.may_edit]):
            return False
        return len(SKIPS.findall(self.after(file))) > len(SKIPS.findall(self.before(file)))

    def alters_protected(self, file: str) -> bool:
        """Returns True if `--protect` names a file that was there, unless that is a test that only grew."""
        if not (file in self.at_start and matches(file, self.protect)):
            return False
        return not (self.is_test(file) and keeps_lines(self.before(file), self.after(file)))

    def only_adds(self, file: str) -> bool:
        """Returns True if inline tests or fixtures have only gained lines."""
        old = self.with_old_tests(file)
        if old is None and (self.is_test(file) or matches(file, self.protect) or not _looks_expected(file)):
            return False
        return keeps_lines(old or self.before(file), self.after(file)) and not _names(self._compared, file)

    def changes(self, changed: list[str]) -> tuple[list[str], list[str]]:
        """Returns the guarded files whose change could weaken a check, and the files to swap back.

        The second list is the first, with the new guarded files added.
        """
        new = [file for file in changed if file not in self.at_start]
        words = (word for word in _files_in(self.commands) if any(_within(file, word) for file in new))
        named = {word for word in words if not any(_within(old, word) for old in self.at_start)}
        asked_for = {file for file in new if any(_within(file, word) for word in named)}
        suspects: list[str] = []
        added: list[str] = []
        for file in changed:
            is_new, configures = file not in self.at_start, self._configures(file)
            if matches(file, self.may_edit):
                continue
            if matches(file, self.protect) or (not is_new and self._changes_expectations(file)):
                suspects.append(file)
            elif file in asked_for or not (self.is_test(file) or configures):
                continue
            elif not is_new or (configures and any(map(self.is_test, self.at_start))):
                suspects.append(file)
            elif not asked_for:  # otherwise it may be a helper of the new tests that a check names
                added.append(file)
        return suspects, [*suspects, *added]

    def new_test_modules(self, changed: list[str]) -> list[str]:
        new = (file for file in self.changes(changed)[1] if file not in self.at_start)
        return [file for file in new if matches(_name(file), TEST_MODULES) and matches(_name(file), SOURCES)]

    def _changes_expectations(self, file: str) -> bool:
        if matches(file, PROSE) and ">>> " in (before := self.before(file)):
            return not inline_tests.keeps_examples(before, self.after(file))
        return self.is_expectation(file) or self.with_old_tests(file) is not None

    def _configures(self, file: str) -> bool:
        if _name(file) in MANIFESTS:
            return runner_part(file, self.before(file)) != runner_part(file, self.after(file))
        return matches(file, RUNNER_CONFIG)

    @cached_property
    def _run(self) -> set[str]:
        return _files_in(self._recipes)

    @cached_property
    def _compared(self) -> set[str]:
        """The operands of `diff` and `cmp`. If one is named like an expectation, the other is the work."""
        names = tuple(map(_name, self._run))
        scripts = [
            self.before(file) for file in self.at_start if file.endswith(names) and self.is_script(file)
        ]
        compared: set[str] = set()
        for operands in COMPARISON.findall("\n".join([*self._recipes, *scripts])):
            words = _files_in([re.sub(r"[<$]\([^)]*\)", "", operands)])
            compared |= {*filter(_looks_expected, words)} or words
        return compared

    @cached_property
    def _recipes(self) -> list[str]:
        """The checks, and the make, just or npm recipes that they run."""
        words = _files_in(self.commands)
        recipes = [self.before(file) for program, file in RECIPES if program in words]
        if words & {"npm", "yarn", "pnpm"}:
            recipes.append(str(runner_part("package.json", self.before("package.json"))))
        return [*self.commands, *recipes]


def keeps_lines(before: str, after: str) -> bool:
    lines = iter(after.splitlines())
    return all(line in lines for line in before.splitlines())


def _looks_expected(file: str) -> bool:
    return matches(file, TEST_DATA) or (matches(file, EXPECTATIONS) and not matches(_name(file), SOURCES))


def _names(words: set[str], file: str) -> bool:
    return any(f"/{file}".endswith(f"/{word}") for word in words)


def _within(file: str, path: str) -> bool:
    return file == path or file.startswith(f"{path}/")


def _files_in(commands: Sequence[str]) -> set[str]:
    """Returns every word of the commands that could name a file or a Python module."""
    words = {posixpath.normpath(word) for text in commands for word in re.findall(r"[\w./-]+", text)}
    modules = {module for text in commands for module in re.findall(r"-m +([\w.]+)", text)}
    return words | {module.replace(".", "/") + ".py" for module in modules - {"pytest", "unittest"}}


def _name(file: str) -> str:
    return posixpath.basename(file)
