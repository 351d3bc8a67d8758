"""Detects checks that fail because a clean checkout lacks something, such as packages or ignored files.

No agent can mend that, so the run blocks with advice before any agent is called.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from superloop.model import ecosystems
from superloop.model.checks import CheckReport, CheckResult
from superloop.model.durations import format_duration
from superloop.model.globs import matches
from superloop.model.run import Run
from superloop.model.suite import TO_BE_ADDED, State
from superloop.model.text import listing, one_line, printable
from superloop.workspace import copies
from superloop.workspace.excludes import CACHES
from superloop.workspace.git import Git

NOT_FOUND = re.compile(
    r"not found|No such file|No module named|cannot import name|Cannot find|cannot open|can't open|ENOENT"
    r"|does not exist|Permission denied",
    re.IGNORECASE,
)
ERROR = re.compile(r"^\s*(\w+Error|error|fatal):", re.IGNORECASE)
NODE_PACKAGE = re.compile(r"Cannot find (?:module|package) '(?![./#]|node:)")
PYTHON_PACKAGE = re.compile(r"No module named '(\w+)'")


def cause(result: CheckResult) -> str:
    """Picks the line that says what is wrong, since tools print notices after it."""
    lines = result.output.splitlines() or [""]
    telling = (line for words in (NOT_FOUND, ERROR) for line in reversed(lines) if words.search(line))
    return one_line(next(telling, lines[-1]))


def missing_program(run: Run, result: CheckResult) -> str:
    return f"`{result.command}` cannot run: {cause(result)}. {_install_advice(run)}"


def no_such_test(report: CheckReport, globs: list[str]) -> str:
    suites = [result.suite for result in report.results if result.suite]
    failing = [name for suite in suites for name in suite.names(State.FAILED)]
    sentences = [f"--must-pass {listing(globs)} matches no test."]
    if not globs[0].startswith(TO_BE_ADDED):
        sentences.append(
            f"If the work is to add the test, or to make it load, write {TO_BE_ADDED}{globs[0]}."
        )
    if not suites or any(suite.unnamed for suite in suites):
        sentences.append("The checks do not name every test: make the runner verbose, or give --test-report.")
    if failing:
        sentences.append(f"These fail: {listing(failing, 4)}.")
    elif names := [name for suite in suites for name in suite.named]:
        sentences.append(f"The tests have ids such as {listing(names, 2)}.")
    return " ".join(sentences)


def likely(git: Git, run: Run, result: CheckResult) -> str | None:
    """Returns the likely cause with advice, or None if the failure may be what the run is to mend."""
    if result.exit_code is None:
        return (
            f"`{result.command}` did not end within {format_duration(run.settings.check_timeout)}, "
            "before any work. "
            "If it watches for changes or waits for input, start again with one that ends. "
            "If it is slow, continue with a longer --check-timeout."
        )
    folder = run.placement.workspace / run.target.folder
    lacks_node_package = NODE_PACKAGE.search(result.output) and _has_no_node_modules(run, folder)
    if lacks_node_package or _lacks_python_package(run, result):
        return missing_program(run, result)
    if run.target.is_url or run.settings.in_place:
        return None
    and_read = " and add that to --sandbox-read" if run.settings.sandbox else ""
    for path in _outside_paths(run, result):
        fault = (
            f"`{result.command}` needs {path}, which lies outside the repository, "
            "and so is not beside a checkout."
        )
        if PurePath(run.target.from_root(path)).parts.count("..") > 1:
            return f"{fault} Name it by its absolute path{and_read}."
        return f"{fault} Continue with --copy {path}, or name it by its absolute path{and_read}."
    for path, line in _ignored_paths(git, run, result):
        fault = (
            f"`{result.command}` says: {one_line(line)}. Your folder has {path}, but git ignores it, "
            "so no checkout does."
        )
        return f"{fault} Continue with --copy {path}, or with a --setup that makes it."
    return None


def _install_advice(run: Run) -> str:
    root = run.placement.workspace
    for folder in filter(lambda each: (root / each).is_dir(), dict.fromkeys([run.target.folder, ""])):
        command = ecosystems.install_command(os.listdir(root / folder))
        if command and not any(command in own for own in run.settings.setup):
            if folder != run.target.folder:
                command = f"cd {run.target.from_folder('.')} && {command}"
            return f'A checkout has no installed dependencies: try --setup "{command}".'
    if run.settings.sandbox:
        return "Install it, or add --setup. If it lies outside your PATH, add --sandbox-read."
    return "Install it, or add --setup."


def _has_no_node_modules(run: Run, folder: Path) -> bool:
    folders = {folder, run.placement.workspace}
    return any((each / "package.json").exists() for each in folders) and not any(
        (each / "node_modules").exists() for each in folders
    )


def _lacks_python_package(run: Run, result: CheckResult) -> bool:
    """Returns True if a module cannot be imported that a manifest names, and the goal does not."""
    modules = {*PYTHON_PACKAGE.findall(result.output)} - {*re.findall(r"\w+", run.goal)}
    if not modules:
        return False
    folder = run.placement.workspace / run.target.folder
    patterns = [*ecosystems.PYTHON_MANIFESTS, "requirements/*.txt"]
    files = (file for pattern in patterns for file in folder.glob(pattern) if file.is_file())
    words = {word for file in files for word in re.findall(r"[\w-]+", file.read_text("utf-8", "replace"))}
    return any(word.lower().replace("-", "_") in map(str.lower, modules) for word in words)


def _outside_paths(run: Run, result: CheckResult) -> Iterator[str]:
    """Yields the paths above the repository that the command or its errors name, and that the user has."""
    target, root = run.target, Path(run.target.location)
    errors = "\n".join(line for line in result.output.splitlines() if NOT_FOUND.search(line))
    named = re.findall(r"(?<![\w.])(?:\.\./)+[\w@][\w.@-]*", f"{result.command}\n{errors}")
    # A tool may print the path as it resolved it, beside the checkout.
    resolved = re.findall(rf"/{run.id}/(?:gate|clone)/([\w@][\w.@-]*)", result.output)
    named += [f"{target.from_folder('.')}/../{name}".removeprefix("./") for name in resolved]
    copied = copies.of_settings(target, run.settings)
    for path in dict.fromkeys(named):
        from_root = target.from_root(path)
        is_outside = from_root.startswith("../") and from_root not in [f"../{root.name}", *copied]
        if is_outside and (root / from_root).exists():
            yield path


def _ignored_paths(git: Git, run: Run, result: CheckResult) -> Iterator[tuple[str, str]]:
    """Yields each ignored file of the user's that the command cannot find, with the line that says so."""
    if not (lines := [line for line in result.output.splitlines() if NOT_FOUND.search(line)]):
        return
    asked = "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    for name in (git.at(Path(run.target.location)).maybe(*asked) or "").split("\0")[:-1]:
        path, in_workspace = PurePath(name), run.placement.workspace / name
        if matches(name, [*CACHES, *ecosystems.MANIFESTS_BY_FOLDER]) or os.path.lexists(in_workspace):
            continue
        # A module goes by its name alone. What the goal names is what the work is to make.
        word = path.name.partition(".")[0] if path.suffix in (".py", ".so") else path.name
        mention = re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])")
        if mention.search(run.goal):
            continue
        for line in filter(mention.search, lines):
            yield printable(run.target.from_folder(name)), line
