"""What the gate reads from the real test runners."""

import os
from functools import partial

import pytest

from bench.trust import projects as p
from superloop.process.check import run_check
from superloop.process.command import ExecEnv
from superloop.process.sweep import MARK
from superloop.runners.collect import run_and_read
from tests.harness.repo import Repo

pytestmark = pytest.mark.usefixtures("real_runners")
FAILING_TEST = [
    (p.PYTEST, "test_app.py::test_three"),
    (p.UNITTEST, "test_app.Double.test_three"),
    (p.NODE, "test/app.test.js > three"),
    (p.MOCHA, "test/app.test.js > three"),
    (p.JEST, "test/app.test.js > three"),
    (p.VITEST, "test/app.test.js > three"),
    (p.GO, "app.TestThree"),
    (p.RUST, "src/lib.rs::tests::three"),
]
PYTEST = p.PYTEST_COMMAND


@pytest.fixture
def measure(tmp_path):
    """Runs one check on a project, with no run around it."""

    def run(project, command, **variables):
        folder, logs = Repo(tmp_path / "app", project.files).path, tmp_path / "logs"
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), MARK: f"{tmp_path}/check", **variables}
        check = partial(run_check, command, "", logs=logs, seconds=300)
        return run_and_read(command, check, ExecEnv(folder, env, 1e8), logs, [])

    return run


@pytest.mark.parametrize(("project", "name"), FAILING_TEST, ids=[each.runner for each, _ in FAILING_TEST])
def test_a_runner_says_which_test_was_mended_and_one_call_is_enough(idle, tmp_path, script, project, name):
    agent = script(project.fix)
    run = idle.complete(Repo(tmp_path / "app", project.files), agent, check=project.check)
    assert (run.result.evidence, len(agent.calls())) == ("checked", 1)
    assert run.result.gate.tests_summary.removesuffix(", by counts") == "1 mended, 2 still pass"
    assert run.result.gate.named("mended") == [name]


@pytest.mark.parametrize(
    ("project", "command", "own_report"),
    [
        (p.PYTEST, f"{PYTEST} --junitxml=own.xml", "own.xml"),
        (p.PYTEST, f"F=own.xml; {PYTEST} -v --junitxml=$F", "own.xml"),
        (p.PYTEST, f"{PYTEST} -k 'not three'; {PYTEST} -k three", None),
        (p.UNITTEST, "python -m unittest -v", None),
        (p.NODE, "node --test --test-reporter=junit --test-reporter-destination=own.xml", "own.xml"),
        (p.NODE, "node --test --test-reporter dot", None),
        (p.MOCHA, "mocha --reporter xunit --reporter-option output=own.xml", "own.xml"),
        (p.JEST, "jest --json --outputFile=own.json", "own.json"),
        (p.JEST.plus({"package.json": '{"scripts": {"test": "jest"}}'}), "npm test", None),
        (p.VITEST, "vitest run --globals --reporter=junit --outputFile=own.xml", "own.xml"),
        (p.GO, "go test -json ./...", None),
    ],
    ids=lambda value: value.replace(PYTEST, "pytest") if isinstance(value, str) else "",
)
def test_every_test_is_named_under_the_users_own_flags(measure, tmp_path, project, command, own_report):
    result = measure(project, command)
    assert (result.exit_code, sorted(result.suite.named.values())) == (1, ["failed", "passed", "passed"])
    assert not own_report or "three" in (tmp_path / "app" / own_report).read_text()


@pytest.mark.parametrize("command", [f'env -i PATH="$PATH" {PYTEST}', f"{PYTEST} -p no:junitxml"])
def test_a_pytest_that_cannot_be_asked_for_a_report_is_counted(measure, command):
    result = measure(p.PYTEST, command)
    assert (result.exit_code, result.suite.unnamed) == (1, {"passed": 2})
    assert result.suite.named == {"test_app.py::test_three": "failed"}


def test_the_users_own_variable_keeps_its_effect(measure):
    result = measure(p.PYTEST, PYTEST, PYTEST_ADDOPTS="-k zero")
    assert result.suite.named == {"test_app.py::test_zero": "passed"}


def test_the_output_has_no_lines_that_the_user_did_not_ask_for(measure):
    output = measure(p.GO, "go test ./...").output
    assert ("TestThree" in output, "TestZero" in output, "=== RUN" in output) == (True, False, False)
