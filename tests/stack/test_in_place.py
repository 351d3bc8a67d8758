"""An in-place run completes only with the folder that its gate saw."""

import pytest

from tests.harness.script import say

APPROVE = say({"score": 9, "issues": [], "suggestions": []})


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "data").mkdir()
    return folder


@pytest.fixture
def reviewed(idle, folder, script):
    def run(reviewer, check="test -f done", **options):
        agent = script(executor="touch done", reviewer=f"{reviewer}; {APPROVE}")
        return idle.complete(
            folder, agent, workflow="review", in_place=True, check=check, iterations=1, **options
        )

    return run


def test_a_reviewer_that_breaks_the_work_does_not_leave_it_checked(reviewed):
    run = reviewed("rm -f done")
    assert (run.status, run.result.evidence) == ("FAILED", None)


def test_work_that_a_person_takes_back_during_a_wait_is_not_checked(reviewed, idle, folder):
    run = reviewed("true", max_calls=1)
    (folder / "done").unlink()
    run = idle.resume(run, max_calls=5)
    assert (run.status, run.result.evidence, run.work.changed) == ("FAILED", None, False)


def test_a_new_file_costs_a_gate_but_no_call_and_is_named(reviewed, idle):
    run = reviewed("touch notes")
    assert (run.result.evidence, run.spending.usage.calls) == ("checked", 2)
    assert idle.counted(run, "round-1/gate") == ["success"] * 2
    assert run.work.warnings == ["The folder changed after the gate, which was done again: notes."]


def test_a_new_file_that_breaks_the_check_is_seen_to(reviewed):
    assert reviewed("touch junk", check="test -f done -a ! -f junk").status == "FAILED"


def test_a_log_that_grows_at_every_call_costs_one_more_review(reviewed, folder):
    (folder / "history").touch()
    run = reviewed("echo more >> history")
    assert (run.result.evidence, run.spending.usage.calls) == ("checked", 3)


def test_an_approval_is_not_kept_for_work_that_follows_a_failed_second_gate(idle, folder, script):
    plan = say({"stages": [], "checks": ["test -f done -a ! -f junk"], "why_none_can_fail": ""})
    reviewer = f"attempt 1 && touch junk; {say({'accept': True, 'issues': []})}"
    agent = script(planner=plan, worker="rm -f junk; touch done", reviewer=reviewer)
    assert idle.complete(folder, agent, in_place=True).status == "COMPLETED"
    assert [call.step for call in agent.calls()] == ["plan", "work", "review", "work", "review"]


def test_a_protected_file_is_guarded_against_the_reviewer_too(reviewed, folder):
    (folder / "LICENSE").write_text("Mine")
    assert reviewed("echo Theirs > LICENSE", protect="LICENSE").reason == "guarded_files"


def test_what_the_checks_write_may_change_again(reviewed):
    run = reviewed("echo again >> coverage", check="echo ran >> coverage; test -f done")
    assert (run.result.evidence, run.spending.usage.calls) == ("checked", 2)
