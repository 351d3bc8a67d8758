"""A parent and its children, with their jobs done in the order that is hardest for them."""

import os

import pytest

from superloop.beat.watchdog import tick
from superloop.engine.control import steering
from superloop.engine.control.accept import accept_blocked
from superloop.engine.job.runner import run_job
from superloop.model.errors import WrongState
from superloop.model.status import Stop
from tests.harness.family import MAKE, children_of, part, planning, start_plan

ASKS = "attempt 1 && { touch begun; echo 'QUESTION: Which?'; exit; }"


def look(node, run):
    """Gives a run a job, as a message that wakes it would."""
    run_job(node.engine, run.id, node.engine.runs.ticket(run.id), bool)
    return node.work_off(run)


def is_awake(node, run):
    return node.engine.redis.command("HGET", f"superloop:run:{run.id}", "parked") is None


@pytest.fixture
def best_of(idle, repo, script, tmp_path):
    """The file that defines the candidates' agents is gone before any of them starts."""

    def started(*bodies, **options):
        names, config = [f"c{n}" for n in range(len(bodies))], tmp_path / "agents.toml"
        tables = (f'[agents.{n}]\ncommand = "{script(b)}"\n' for n, b in zip(names, bodies, strict=True))
        config.write_text("".join(tables))
        run = idle.start(
            repo, best_of=len(names), candidate=names, check="test -f done", config=config, **options
        )
        config.unlink()
        return idle.work_off(run), *children_of(idle, run).values()

    return started


def test_a_change_to_a_woken_parent_does_not_put_it_back_to_sleep(idle, repo, script):
    run = idle.work_off(start_plan(idle, repo, planning(script, "a")))
    assert not is_awake(idle, run)
    idle.work_off(children_of(idle, run)["a"])
    with pytest.raises(WrongState):
        accept_blocked(idle.engine, idle.get(run))
    assert is_awake(idle, run)


def test_nor_does_the_death_of_the_job_that_was_to_look(idle, repo, script):
    run = idle.work_off(start_plan(idle, repo, planning(script, "a", worker=f"{ASKS}; {MAKE}")))
    child, runs = idle.work_off(children_of(idle, run)["a"]), idle.engine.runs
    assert look(idle, run).reason == "child_blocked"
    steering.answer(idle.engine, child, "1", "This one")
    idle.work_off(child)
    runs.abandon(run.id, runs.claim(run.id, runs.ticket(run.id)).token)
    tick(idle.engine), tick(idle.engine)
    assert is_awake(idle, run)


def test_a_candidate_whose_agent_is_unavailable_is_not_waited_for(idle, best_of):
    run, first, second = best_of("touch done", "touch done")
    os.unlink(second.agents["worker"].command[0])
    idle.work_off(first), look(idle, run)
    assert (idle.work_off(second).reason, is_awake(idle, run)) == ("agent_unavailable", True)
    assert look(idle, run).result.evidence == "checked"


def test_a_candidate_that_pauses_before_its_parent_is_still_waited_for(idle, best_of):
    run, first, second = best_of("touch done", "echo better > done")
    idle.work_off(first), look(idle, run)
    idle.engine.runs.request_stop(run.id, Stop.PAUSE)
    assert [look(idle, each).reason for each in (second, run)] == ["paused", "paused"]
    assert (idle.resume(run).reason, look(idle, second).status) == ("children", "COMPLETED")


def test_a_candidate_cannot_be_given_other_checks(idle, best_of):
    run, first, _ = best_of("true", "true")
    with pytest.raises(WrongState, match=f"checks of run {run.id}"):
        steering.resume(idle.engine, first, None, {"check": ["true"]})


def test_a_candidate_that_a_person_accepts_completes_the_run_on_that_word(idle, repo, best_of):
    run, *candidates = best_of(ASKS, ASKS)
    for each in candidates:
        idle.work_off(each)
    idle.cli("accept", candidates[0].id)
    run = look(idle, run)
    assert (run.result.evidence, repo.files(run.work.branch)) == ("accepted", {"README", "begun"})


def test_new_options_reach_every_child_or_are_refused(idle, best_of):
    run, asking, waiting = best_of(ASKS, "true")
    idle.work_off(asking)
    run_job(idle.engine, waiting.id, idle.engine.runs.ticket(waiting.id), bool)
    with pytest.raises(WrongState, match="pause"):
        steering.resume(idle.engine, idle.get(run), None, {"may_edit": ["tests/*"]})
    idle.engine.runs.request_stop(waiting.id, Stop.PAUSE)
    look(idle, waiting)
    steering.resume(idle.engine, idle.get(run), None, {"may_edit": ["tests/*"]})
    assert [each.settings.may_edit for each in children_of(idle, run).values()] == [["tests/*"]] * 2


def test_no_command_of_a_plan_runs_before_a_person_has_seen_all_of_it(idle, repo, script, tmp_path):
    check = f"touch {tmp_path}/ran{'; true' * 100}; test -f a"
    agent = planning(script, part("a") | {"checks": [check]})
    run = idle.work_off(start_plan(idle, repo, agent, autonomous=False))
    assert (check in idle.cli("status", run.id).stdout, (tmp_path / "ran").exists()) == (True, False)
