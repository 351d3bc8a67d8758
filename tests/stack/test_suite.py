"""The project's own tests, which a planner names: what passed at the start must go on passing."""

import re

import pytest

from bench.trust import projects as p
from superloop import Client, Problem
from tests.harness.repo import Repo
from tests.harness.script import say
from tests.harness.spec_agent import SMALL, proof
from tests.stack.test_spec import GOAL, markers, playing

SUITE = "python -m unittest -v"
PLAN = {"stages": [], "checks": ["test -f done"], "why_none_can_fail": "", "test_commands": [SUITE]}
ACCEPT = say({"accept": True, "issues": [], "suggestions": ["Rename @it <b>"]})
GREEN = "import unittest, lib\nclass Lib(unittest.TestCase):\n    def test_one(self): assert lib.ONE == 1\n"
BREAK, MEND = "echo 'ONE = 2' > lib.py", "echo 'ONE = 1' > lib.py"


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
    assert "has tests that fail before and after the work" in red
    assert re.search(r"Changed: +T1.txt \(added\), openspec/\n", idle.cli("status", run.id).stdout)
