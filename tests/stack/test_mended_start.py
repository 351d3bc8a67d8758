"""A failure at the start proves nothing once a person has mended what the check needed."""

import pytest

from superloop.engine.control import steering
from superloop.engine.job.runner import run_job
from tests.harness.family import children_of, planning, start_plan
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


def test_a_wait_of_a_child_counts_for_its_parent(node, repo, script, database):
    agent = planning(script, "a", worker=ASKS.replace("junk", "a"))
    run = node.settled(start_plan(node, repo, agent, check=f"test -d {database}"))
    database.mkdir()
    node.cli("answer", children_of(node, run)["a"].id, "1", "--note", "It is up.")
    assert node.when(run, lambda now: now.status.final).result.evidence == "self-checked"


def test_what_a_run_shows_outlasts_a_cancel_while_its_start_is_measured(idle, repo, script):
    agent = script(executor="touch done", reviewer=say({"score": 9, "issues": [], "suggestions": []}))
    run = idle.complete(repo, agent, workflow="review", check="test -f done", max_calls=1)
    steering.resume(idle.engine, run, None, {"max_calls": 2})
    run_job(idle.engine, run.id, idle.engine.runs.ticket(run.id), bool)
    assert idle.get(run).job.step == "baseline"
    assert len(idle.engine.display(idle.cancel(run)).tables["Rounds"].rows) == 1


def test_doubt_of_an_earlier_step_is_saved_with_the_result_that_causes_it(idle, repo, script):
    run = idle.complete(repo, script("true"), check="false", max_calls=1)
    lease = idle.engine.runs.claim(run.id, idle.engine.runs.ticket(run.id), "change")
    lease.journal["baseline"].in_doubt = True
    lease.save()
    assert idle.journal(run)["baseline"].in_doubt
    lease.release()
