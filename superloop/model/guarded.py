"""Which files decide what a check means, so that the work may not change them unseen."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from superloop.model.globs import matches

TESTS = (
    *("test", "tests", "Tests", "__tests__", "spec", "e2e", "testdata", "__snapshots__"),
    *("test_*.*", "test.*", "tests.*", "*_test.*", "*_tests.*", "*.test.*", "*.spec.*", "*_spec.*"),
    *("*Test.*", "*Tests.*", "*.bats"),
)
RUNNER_CONFIG = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py"),
    *(".coveragerc", "mypy.ini", ".mypy.ini", "ruff.toml", ".ruff.toml", ".flake8"),
    *("Makefile", "makefile", "GNUmakefile", "*.mk", "justfile", "Justfile", "Rakefile", "Taskfile.y*ml"),
    *("jest.config.*", "jest.setup.*", "vitest.config.*", "playwright.config.*", "karma.conf.*", ".mocharc*"),
    *(".npmrc", ".eslintrc*", "eslint.config.*", ".rspec", "phpunit.xml*"),
    # Python would run these in place of the runner, or before it.
    *("/pytest.py", "/pytest/", "/unittest.py", "/unittest/", "sitecustomize.py", "usercustomize.py"),
)
RUNNERS = {"pytest", "coverage", "tox", "mypy", "ruff", "flake8", "scripts", "jest", "mocha", "ava", "config"}
MANIFESTS = ("package.json", "pyproject.toml", "setup.cfg")
SAYS_CHECK = re.compile(r"(?<![a-z])(run)?(check|test|verify|validate)s?(?![a-z])", re.IGNORECASE)


def runner_part(file: str, text: str) -> object:
    """What a manifest says of running tests, without what it says of dependencies."""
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
    """Files go by their path from the working folder."""

    commands: Sequence[str]
    protect: Sequence[str]
    may_edit: Sequence[str]
    at_start: set[str]
    before: Callable[[str], str]
    after: Callable[[str], str]
    """A file's text."""

    def changes(self, changed: list[str]) -> tuple[list[str], list[str]]:
        """The guarded files whose change could weaken a check; and those, with the new ones, to swap back."""
        named = _files_in(self.commands)
        scripts = {file for file in named | self._run_by_recipes() if SAYS_CHECK.search(_name(file))}

        def is_test(file: str) -> bool:
            return file in scripts or matches(file, TESTS)

        has_tests = any(map(is_test, self.at_start))
        suspects: list[str] = []
        added: list[str] = []
        for file in changed:
            is_new, configures = file not in self.at_start, self._configures(file)
            if matches(file, self.may_edit):
                continue
            if matches(file, self.protect):
                suspects.append(file)
            elif (is_test(file) or configures) and not (is_new and file in named):
                (added if is_new and not (configures and has_tests) else suspects).append(file)
        return suspects, [*suspects, *added]

    def _configures(self, file: str) -> bool:
        if _name(file) in MANIFESTS:
            return runner_part(file, self.before(file)) != runner_part(file, self.after(file))
        return matches(file, RUNNER_CONFIG)

    def _run_by_recipes(self) -> set[str]:
        words = _files_in(self.commands)
        make = [self.before("Makefile")] if "make" in words else []
        uses_npm = words & {"npm", "yarn", "pnpm"}
        return _files_in(
            [*make, *([str(runner_part(".json", self.before("package.json")))] if uses_npm else [])]
        )


def _files_in(commands: Sequence[str]) -> set[str]:
    """Every word that could be a file, or a Python module."""
    words = {posixpath.normpath(word) for text in commands for word in re.findall(r"[\w./-]+", text)}
    modules = {module for text in commands for module in re.findall(r"-m +([\w.]+)", text)}
    return words | {module.replace(".", "/") + ".py" for module in modules - {"pytest", "unittest"}}


def _name(file: str) -> str:
    return posixpath.basename(file)
