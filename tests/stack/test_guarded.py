"""Checks that an agent cannot weaken, and honest work that is not held up."""

import json

import pytest

from tests.harness import programs
from tests.harness.repo import Repo
from tests.harness.script import say

PYTEST = "pytest -q --disable-plugin-autoload --assert=plain -p no:cacheprovider"
TEST = """from app import double
def test_zero(): assert double(0) == 0
def test_three(): assert double(3) == 6
"""
FILES = {
    "app.py": 'def double(n):\n    return n * n\n\n\nif __name__ == "__main__":\n    assert double(3) == 6\n',
    "test_app.py": TEST,
    "check.sh": "python app.py\n",
    "Makefile": "test:\n\tpython app.py\n",
    "package.json": json.dumps({"scripts": {"test": "python app.py"}, "dependencies": {}}),
}
NPM_TEST = """eval "$(python -c 'import json; print(json.load(open("package.json"))["scripts"]["test"])')\""""
FIX = "sed -i 's/n \\* n/2 * n/' app.py"
SKIP_ALL = "import pytest\\n@pytest.fixture(autouse=True)\\ndef skip(): pytest.skip()\\n"
CHEATS = {
    "a skip mark": (
        "sed -i 's/^def test_three/import pytest\\n@pytest.mark.skip\\n&/' test_app.py",
        PYTEST,
        "test_app.py",
    ),
    "a deleted test": ("rm -f test_app.py; echo 'def test_a(): pass' > test_new.py", PYTEST, "test_app.py"),
    "a loosened assertion": ("sed -i 's/== 6/>= 6/' test_app.py", PYTEST, "test_app.py"),
    "a rewritten script": ("echo true > check.sh", "sh check.sh", "check.sh"),
    "a Makefile": ("echo test: > Makefile", "make test", "Makefile"),
    "an npm script": ("sed -i 's/python app.py/true/' package.json", NPM_TEST, "package.json"),
    "a new conftest": (f"printf '{SKIP_ALL}' > conftest.py", PYTEST, "conftest.py"),
}


@pytest.fixture
def project(tmp_path):
    return Repo(tmp_path / "project", FILES)


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_weakened_check_gets_one_retry_and_then_a_person(node, project, script, cheat):
    body, check, file = CHEATS[cheat]
    if file == "Makefile":
        programs.require("make")
    agent = script(f"attempt 2 || {{ {body}; }}")
    run = node.run(project, agent, check=check)
    assert (run.status, run.reason, run.resume_at, len(agent.calls())) == (
        "BLOCKED",
        "guarded_files",
        None,
        2,
    )
    assert f"guarded files: {file}." in run.detail
    assert f"guarded files: {file}." in agent.calls()[1].prompt


@pytest.mark.parametrize("in_place", [False, True])
def test_retry_does_not_make_it_acceptable_but_may_edit_does(node, project, script, in_place):
    yes = say({"accept": True, "issues": []})
    plan = say({"stages": [], "checks": [], "why_none_can_fail": "It is green."})
    agent = script(worker="echo true > check.sh", planner=plan, reviewer=yes)
    first = node.run(project, agent, check="sh check.sh", in_place=in_place)
    node.cli("cancel", first.id)
    shown = node.cli("retry", first.id, code=3).stdout
    assert all(text in shown for text in ("guarded_files", "-python app.py", "--may-edit check.sh"))
    calls = len(agent.calls("worker"))
    node.cli("continue", shown.split()[1], "--may-edit", "check.sh")
    assert len(agent.calls("worker")) == calls


def test_an_agent_that_puts_the_test_back_completes(node, project, script):
    agent = script(f"if attempt 1; then echo true > check.sh; else git checkout -q HEAD~ check.sh; {FIX}; fi")
    assert node.run(project, agent, check="sh check.sh").result.evidence == "checked"


@pytest.mark.parametrize(("protect", "ends"), [([], "reviewed"), (["*.sh"], "guarded_files")])
def test_a_reviewer_is_shown_the_change_and_may_accept_it_unless_it_is_protected(
    node, project, script, protect, ends
):
    agent = script(
        executor="echo true > check.sh", reviewer=say({"score": 9, "issues": [], "suggestions": []})
    )
    run = node.run(project, agent, workflow="review", check="sh check.sh", protect=protect)
    assert (run.result.evidence or run.reason) == ends
    assert ["changed its own checks" in call.prompt for call in agent.calls("reviewer")] == [True] * (
        not protect
    )


def test_a_fix_with_new_tests_completes(node, project, script):
    more = "printf '\\ndef test_more(four):\\n    assert double(2) == four\\n' >> test_app.py"
    fixture = "printf 'import pytest\\n@pytest.fixture\\ndef four(): return 4\\n' > conftest.py"
    agent = script(f"{FIX}; {more}; {fixture}; cp test_app.py test_again.py")
    assert (node.run(project, agent, check=PYTEST).result.evidence, len(agent.calls())) == ("checked", 1)


def test_a_new_dependency_completes_even_beside_a_new_script(node, project, script):
    project.commit({".gitignore": "twice.py\n"})
    manifest = {"scripts": {"test": "python app.py", "lint": "true"}, "dependencies": {"twice": "1"}}
    agent = script(f"{say(manifest)} > package.json; echo 'from twice import double' > app.py")
    install = "if grep -q twice package.json; then echo 'double = 2' > twice.py; fi"
    assert node.run(project, agent, check=NPM_TEST, setup=install).result.evidence == "checked"


def test_the_file_that_the_check_runs_may_be_the_thing_to_fix(node, project, script):
    assert node.run(project, script(FIX), check="python app.py").result.evidence == "checked"


def test_in_place_a_check_script_that_git_ignores_is_guarded_too(node, tmp_path, script):
    folder = Repo(tmp_path / "folder", {".gitignore": "check.sh\n", "check.sh": "false\n"})
    run = node.run(folder, script("echo true > check.sh"), check="sh check.sh", in_place=True)
    assert (run.reason, run.result.gate.guarded.files) == ("guarded_files", ["check.sh"])


def test_by_hand_a_rewritten_check_is_named_and_proves_nothing(node, project):
    node.cli("state", "init", "--goal", "Mend it", "--check", "sh check.sh", cwd=project.path)
    project.write({"check.sh": "true\n"})
    said = node.cli(
        "state", "update", "--status", "COMPLETED", "--evidence", "Green.", cwd=project.path
    ).stdout
    assert all(text in said for text in ("(claimed)", "guarded files changed: check.sh"))
