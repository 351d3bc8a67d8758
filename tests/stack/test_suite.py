"""The project's own tests, which a planner names: what passed at the start must go on passing."""

import json
import re
import shlex

import pytest

from bench.trust import projects as p
from superloop import Client, Problem
from superloop.workflow import Verdict
from tests.harness.repo import Repo
from tests.harness.script import say
from tests.harness.spec_agent import SMALL, proof, task
from tests.stack.test_spec import GOAL, markers, playing

SUITE = "python -m unittest -v"
PLAN = {"stages": [], "checks": ["test -f done"], "why_none_can_fail": "", "test_commands": [SUITE]}
ACCEPT = say({"accept": True, "issues": [], "suggestions": ["Rename @it <b>"]})
GREEN = "import unittest, lib\nclass Lib(unittest.TestCase):\n    def test_one(self): assert lib.ONE == 1\n"
BREAK, MEND = "echo 'ONE = 2' > lib.py", "echo 'ONE = 1' > lib.py"
FIX, UNFIX = (f"printf 'def double(n):\\n    return {each}\\n' > app.py" for each in ("2 * n", "n * n"))
APPROVE = {"score": 10, "issues": [], "suggestions": []}


@pytest.fixture
def project(tmp_path):
    """One of its tests fails at the start."""
    return Repo(tmp_path / "project", p.UNITTEST.files | {"lib.py": "ONE = 1\n", "test_lib.py": GREEN})


def test_a_task_may_leave_a_test_failing_and_may_break_none(idle, project, script, tmp_path):
    worker = f"touch done; attempt 1 && {BREAK} || {MEND}; echo 'DISPUTE: not my tests'"
    agent = script(
        planner=say(PLAN | {"assumptions": ["An empty file will do"]}), worker=worker, reviewer=ACCEPT
    )
    run = idle.complete(project, agent)

    assert [call.role for call in agent.calls()] == ["planner", "worker", "worker", "reviewer"]
    assert re.search("the checks will find these: .*git", agent.calls()[0].prompt)
    assert re.search(r"Broken: \S*test_one", agent.calls()[2].prompt)
    assert run.result.evidence == "self-checked"
    assert run.result.gate.tests_summary == "3 still pass, 1 failed before and tolerated"

    idle.cli("report", "--output", tmp_path / "report.html")
    shown = idle.cli("status", run.id).stdout, idle.cli("summary", run.id).stdout
    for text in (*shown, page := (tmp_path / "report.html").read_text()):
        assert "An empty file will do" in text
        assert "Before the work, 1 of the tests" in text
        assert "Rename @" in text
    assert "<b>" not in page.partition("Rename @")[2][:20]


def test_the_suite_follows_the_work_into_a_revision_and_a_merge(node, project, script):
    revise = f"touch more; attempt 1 && {BREAK} || {MEND}"
    agent = script(
        planner=say(PLAN), worker=f"touch done; if step revise; then {revise}; fi", reviewer=ACCEPT
    )
    first = node.run(project, agent)
    node.cli("revise", first.id, "Add more")
    revised = node.engine.runs.get(node.get(first).successor)
    assert [call.step for call in agent.calls("worker")] == ["work", "revise", "revise"]

    # On main, one new test fails by itself, and one fails only with the work.
    added = "import os, unittest\nclass New(unittest.TestCase):\n    def test_own(self): self.fail()\n"
    project.commit({"test_new.py": f"{added}    def test_clash(self): assert not os.path.exists('more')\n"})
    with pytest.raises(Problem, match="fails its checks when merged"):
        Client(node.home.path).merge(revised.id)
    project.commit({"test_new.py": added})
    node.cli("merge", revised.id)
    assert (project.path / "more").exists()


def test_a_spec_run_whose_tester_runs_only_the_new_tests_cannot_break_the_old(
    idle, openspec, project, script
):
    twists = {
        "init/*": {"answer": {"test_commands": [SUITE], "small_task": SMALL}},
        "*/try-1/*-dev": {"sh": BREAK},
        "*/try-2/*-dev": {"sh": MEND},
        "*/try-2/*-test": {"answer": {"acceptance_results": [proof(SUITE)]}},
    }
    agent = script(f'{playing(twists=twists)} < "$prompt"')
    run = idle.complete(project, agent, goal=GOAL, workflow="spec")

    assert (run.status, run.result.evidence) == ("COMPLETED", "self-checked"), idle.log(run)
    assert markers(run) == ["CASE_VERIFICATION_EVIDENCE_MISSING"] * 2
    _, broken, red = (call.prompt for call in agent.calls("execute-dev"))
    assert "1 broken" in broken
    assert "# every test` exited with 1" in red
    assert re.search(r"Changed: +T1.txt \(added\), openspec/\n", idle.cli("status", run.id).stdout)


def test_a_red_suite_that_was_the_evidence_for_a_subtask_must_stay_green(idle, openspec, project, script):
    twists = {
        "init/*": {"answer": {"test_commands": [SUITE]}},
        "subtask-1/*-dev": {"sh": FIX},
        "subtask-1/*-test": {"answer": {"acceptance_results": [proof(SUITE)]}},
        "subtask-2/try-1/*-dev": {"sh": UNFIX},
        "subtask-2/try-2/*-dev": {"sh": FIX},
    }
    tasks = [task("T1"), task("T2", criteria=["AC-2"])]
    agent = script(f'{playing(twists=twists, tasks=tasks)} < "$prompt"')
    run = idle.complete(project, agent, goal="Mend it. Acceptance: all tests pass; T2.", workflow="spec")

    assert (run.status, markers(run)) == ("COMPLETED", ["CASE_VERIFICATION_EVIDENCE_MISSING"])
    assert "2 * n" in project.read(run.work.branch, "app.py")


def test_in_place_the_suite_is_measured_with_the_folders_ignored_files(idle, openspec, tmp_path, script):
    folder = Repo(tmp_path / "own", {".gitignore": "lib.py\n__pycache__\n", "test_lib.py": GREEN})
    folder.write({"lib.py": "ONE = 1\n"})
    twists = {"init/*": {"answer": {"test_commands": [SUITE], "small_task": SMALL}}}
    agent = script(f'{playing(twists=twists)} < "$prompt"')
    run = idle.complete(folder, agent, goal=GOAL, workflow="spec", in_place=True)
    assert (run.status, run.suites) == ("COMPLETED", [SUITE])


def test_a_test_that_fails_once_at_the_start_is_not_forgiven(idle, project, script, tmp_path):
    fails_once = f"assert os.path.exists({str(tmp_path / 'seen')!r}) or os.mkdir({str(tmp_path / 'seen')!r});"
    project.commit({"test_lib.py": "import os\n" + GREEN.replace("assert lib", f"{fails_once} assert lib")})
    agent = script(planner=say(PLAN), worker=f"touch done; attempt 1 && {BREAK} || {MEND}", reviewer=ACCEPT)
    assert idle.complete(project, agent).status == "COMPLETED"
    assert re.search(r"Broken: \S*test_one", agent.calls("worker")[1].prompt)


def test_a_suite_that_main_has_broken_as_a_whole_does_not_hold_up_a_merge(idle, repo, script):
    planner = say(PLAN | {"test_commands": ["test ! -f bad"]})
    run = idle.complete(repo, script(planner=planner, worker="touch done", reviewer=ACCEPT))
    repo.commit({"bad": ""})
    merged = idle.cli("merge", run.id)
    assert "is not used, because without the work" in merged.stdout + merged.stderr
    assert (repo.path / "done").exists()


def test_an_update_is_not_held_to_a_suite_that_the_work_was_accepted_without(node, project, script):
    agent = script(planner=say(PLAN), worker=f"touch done; {BREAK}", reviewer=ACCEPT)
    run = node.run(project, agent)
    node.cli("accept", run.id)
    node.settled(run)
    project.commit({"other": ""})
    node.cli("update", run.id)
    assert node.settled(node.engine.runs.get(node.get(run).successor)).status == "COMPLETED"
    assert len(agent.calls("worker")) == 3


def test_a_review_with_no_check_is_held_to_the_tests_that_its_reviewer_names(idle, project, script):
    executor = f"touch done; if step round-1/execute; then {BREAK}; else {MEND}; fi"
    agent = script(executor=executor, reviewer=say(APPROVE | {"test_commands": [SUITE]}))
    run = idle.complete(project, agent, workflow="review")

    assert (run.status, run.result.evidence, run.suites) == ("COMPLETED", "reviewed", [SUITE])
    assert re.search(r"Broken: \S*test_one", agent.calls("executor")[1].prompt)
    assert ["test_commands" in call.prompt for call in agent.calls("reviewer")] == [True, False]


def test_a_reviewer_is_asked_again_if_the_named_tests_pass_only_as_changed(idle, project, script):
    executor = f"{BREAK}; echo {shlex.quote(GREEN.replace('== 1', '> 0'))} > test_lib.py"
    agent = script(executor=executor, reviewer=say(APPROVE | {"test_commands": [SUITE]}))
    run = idle.complete(project, agent, workflow="review")

    assert (run.status, run.result.changed_tests) == ("COMPLETED", ["test_lib.py"])
    assert ["changed its own checks" in call.prompt for call in agent.calls("reviewer")] == [False, True]


def test_a_review_that_ran_no_test_says_so(idle, repo, script):
    run = idle.complete(repo, script(executor="touch done", reviewer=say(APPROVE)), workflow="review")
    assert "No test was run" in idle.cli("status", run.id).stdout


def test_selecting_a_test_that_was_added_to_an_old_file_is_no_change_of_tests(
    idle, openspec, project, script
):
    add = "touch new; printf 'import os\\ndef test_new(): assert os.path.exists(\"new\")\\n' >> test_lib.py"
    twists = {
        "init/*": {"answer": {"small_task": SMALL}},
        "*-dev": {"sh": add},
        "*-test": {"answer": {"acceptance_results": [proof(f"{p.PYTEST_COMMAND} test_lib.py::test_new")]}},
    }
    run = idle.complete(project, script(f'{playing(twists=twists)} < "$prompt"'), goal=GOAL, workflow="spec")
    assert (run.result.evidence, run.result.changed_tests) == ("self-checked", [])


@pytest.mark.parametrize("stray", ["Rename it", None, [{"what": "Rename it"}]])
def test_an_agent_whose_stray_key_has_become_a_field_is_still_understood(stray):
    answer = json.dumps({"accept": True, "issues": [], "suggestions": stray})
    assert ("Rename it" in str(Verdict.model_validate_json(answer).advice)) == bool(stray)
