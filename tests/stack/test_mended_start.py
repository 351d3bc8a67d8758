"""A failure at the start proves nothing once a person has mended what the check needed."""

import pytest

from superloop.engine.control import steering
from tests.harness.script import say

ASKS = "if attempt 1; then echo 'QUESTION: Can you start the database?'; else touch junk; fi"


@pytest.fixture
def database(tmp_path):
    return tmp_path / "database"


@pytest.mark.parametrize("how", ["continue", "answer"])
def test_the_start_is_measured_again_so_that_junk_is_not_checked(idle, repo, script, database, how):
    plan = say({"stages": [], "checks": [], "why_none_can_fail": "It is prose."})
    accept = say({"accept": True, "issues": []})
    agent = script(worker=ASKS if how == "answer" else "touch junk", planner=plan, reviewer=accept)
    run = idle.complete(repo, agent, check=f"test -d {database}")
    assert run.needs_attention
    database.mkdir()
    if how == "answer":
        steering.answer(idle.engine, run, "1", "It is up.")
    else:
        steering.resume(idle.engine, run, None, {})
    assert idle.work_off(run).result.evidence == "reviewed"


def test_a_check_that_still_fails_without_the_work_is_still_evidence(idle, repo, script, database):
    agent = script("touch done")
    run = idle.complete(repo, agent, check=f"test -d {database} && test -f done")
    database.mkdir()
    assert (idle.resume(run).result.evidence, len(agent.calls())) == ("checked", 4)
    assert idle.counted(run, "baseline") == ["success"] * 2


def test_checks_that_passed_before_the_wait_are_not_measured_again(idle, repo, script):
    agent = script(executor="touch done", reviewer=say({"score": 9, "issues": [], "suggestions": []}))
    run = idle.complete(repo, agent, workflow="review", check="test -f done", max_calls=1)
    assert idle.resume(run, max_calls=2).result.evidence == "checked"
    assert idle.counted(run, "baseline") == ["success"]
