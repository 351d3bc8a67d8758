"""The `plan` workflow, with real git and real children."""

import json
import re

from tests.harness.family import ACCEPT, MAKE, WHICH_PART, children_of, part, planning, start_plan, statuses
from tests.harness.script import say
from tests.harness.waiting import until

SHARES = 'echo "$part" > shared'


def test_parts_run_at_once_after_approval_and_a_later_one_builds_on_them(node, repo, script):
    meets = f"test $part = c && cat a b > seen || {{ mark $part; await a; await b; }}; {MAKE}"
    agent = planning(script, "a", "b", part("c", "a", "b"), worker=meets)
    run = node.settled(start_plan(node, repo, agent, autonomous=False, check="test -f c"))
    assert (run.reason, run.children) == ("question", [])
    assert "c (after a, b): Make the file c." in node.cli("status", run.id).stdout
    node.cli("answer", run.id, "approve")
    run = node.when(run, lambda now: now.status.final)
    assert (run.result.evidence, repo.read(run.work.branch, "seen")) == ("checked", "a\nb")
    assert [call.role for call in agent.calls()] == ["planner", "worker", "worker", "worker", "reviewer"]
    assert repo.branches() == {"main", run.work.branch}

    child = children_of(node, run)["a"]
    for verb in (["merge"], ["retry"], ["update"], ["accept"], ["pr"], ["revise", "More"]):
        assert run.id in node.cli(verb[0], child.id, *verb[1:], code=2).stderr
    assert child.id in node.cli("report", "-o", "-").stdout
    node.cli("merge", run.id)
    assert repo.files("main") == {"README", "a", "b", "c", "seen"}


def test_only_a_conflict_calls_an_agent_and_its_markers_never_reach_the_branch(node, repo, script):
    resolves = f'if step "merge/*"; then attempt 1 || echo both > shared; else {SHARES}; {MAKE}; fi'
    agent = planning(script, "a", "b", worker=resolves)
    run = node.settled(start_plan(node, repo, agent))
    assert (run.result.evidence, repo.read(run.work.branch, "shared")) == ("checked", "both"), node.log(run)
    first, second = (call.prompt for call in agent.calls() if call.step.startswith("merge/"))
    assert "These files conflict: shared" in first
    assert "Conflict markers are still in shared" in second
    assert re.search(
        r"before an agent resolved.*shared\n.*\n\+[ab]\n", agent.calls("reviewer")[0].prompt, re.S
    )
    assert "An agent resolved conflicts" in node.cli("summary", run.id).stdout


def test_a_run_that_is_cancelled_in_a_conflict_leaves_no_marker_on_its_branch(node, repo, script):
    agent = planning(script, "a", "b", worker=f'step "merge/*" && hang; {SHARES}; {MAKE}')
    run = start_plan(node, repo, agent)
    agent.reached()
    assert repo.read(node.cancel(run).work.branch, "shared") in ("a", "b")


def test_parts_that_pass_alone_and_fail_together_are_mended(node, repo, script):
    agent = planning(script, "a", "b", worker=f"if step mend; then touch glue; else {MAKE}; fi")
    run = node.settled(start_plan(node, repo, agent, check="test -f a -a -f glue"))
    assert (run.result.evidence, "glue" in repo.files(run.work.branch)) == ("checked", True), node.log(run)


def test_a_part_that_weakens_the_users_check_does_not_make_the_whole_checked(node, repo, script):
    repo.commit({"tests/check.sh": "test -f never\n"})
    agent = planning(script, "a", worker=f"echo true > tests/check.sh; {MAKE}")
    run = node.settled(start_plan(node, repo, agent, check="sh tests/check.sh"))
    assert run.result.evidence != "checked"
    assert "tests/check.sh" in node.cli("status", run.id).stdout


def test_a_plan_whose_check_cannot_run_starts_no_part(node, repo, script):
    run = node.settled(start_plan(node, repo, planning(script, part("a") | {"checks": ["no-such-program"]})))
    assert (run.reason, "cannot run here" in run.detail, run.children) == ("three_strikes", True, [])


def test_a_check_may_be_a_test_that_its_part_is_to_write(node, repo, script):
    own = part("a") | {"checks": ["test -f tests/test_a.py && pytest -q tests/test_a.py"]}
    test = (
        "mkdir -p tests; printf \"import os\\ndef test_a(): assert os.path.exists('a')\\n\" > tests/test_a.py"
    )
    run = node.settled(start_plan(node, repo, planning(script, own, worker=f"{test}; {MAKE}")))
    assert (run.status, run.result.changed_tests) == ("COMPLETED", []), node.log(run)


def test_a_failed_part_holds_up_only_what_needs_it_and_retry_keeps_the_rest(node, repo, script):
    whole, rest = ({"parts": [*map(part, first), part("c", "a", "b")]} for first in ("ab", "b"))
    agent = script(
        planner=f"marked again && {say(rest)} || {say(whole | {'assumptions': ['Tabs.']})}",
        worker=f"{WHICH_PART}test $part = b && ! marked again && exit; {MAKE}",
        reviewer=ACCEPT,
    )
    run = node.settled(start_plan(node, repo, agent, check="test -f c"))
    assert (run.status, run.reason) == ("FAILED", "part_failed")
    assert statuses(node, run) == {"a": "COMPLETED", "b": "FAILED"}
    assert repo.files(run.work.branch) == {"README", "a"}

    agent.mark("again")
    node.cli("retry", run.id)
    again = node.engine.runs.get(node.get(run).successor)
    assert (again.result.evidence, repo.files(again.work.branch)) == ("checked", {"README", "a", "b", "c"})
    assert "Tabs." in node.cli("summary", again.id).stdout
    assert "`a` is finished" in agent.calls("planner")[1].prompt
    assert [*children_of(node, again)] == ["b", "c"]


def test_a_child_that_a_person_cancels_is_a_failed_part(node, repo, script):
    agent = planning(script, "a", "b", worker=f"test $part = b && hang; {MAKE}")
    run = start_plan(node, repo, agent)
    agent.reached()
    node.cancel(until(lambda: children_of(node, run).get("b")))
    assert node.settled(run).reason == "part_failed"


def test_a_finished_plan_can_be_revised(node, repo, script):
    agent = planning(script, "a", worker=f'test -n "$part" || part=more; {MAKE}')
    run = node.settled(start_plan(node, repo, agent))
    node.cli("revise", run.id, "Add more")
    assert repo.files(node.engine.runs.get(node.get(run).successor).work.branch) == {"README", "a", "more"}


def test_the_demo_merges_two_parts(new_node):
    shown = json.loads(new_node().cli("demo", "-w", "plan", "--json").stdout)
    assert (shown["evidence"], len(shown["children"])) == ("checked", 2)
