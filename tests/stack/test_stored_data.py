"""A run that is too new, damaged or of a missing workflow is shown as such, and holds up no other."""

import json
import shutil
import subprocess
import sys

import pytest

from superloop import Client
from superloop.beat.watchdog import tick
from superloop.engine.control import steering
from superloop.engine.job.runner import run_job
from superloop.engine.submit import schedules
from superloop.model.timetable import Timetable
from superloop.store.codec import FORMAT
from superloop.store.scanner import MOST_IN_A_TICK
from tests.harness.script import say
from tests.harness.waiting import is_alive

DONE = "test -f done"


def key(run, part=""):
    return f"superloop:run:{run.id}{part}"


def rewrite(node, run, change):
    record = json.loads(node.engine.redis.command("HGET", key(run), "run"))
    change(record)
    node.engine.redis.command("HSET", key(run), "run", json.dumps(record))


def listed(node):
    return {
        run["id"]: (run["status"], run["reason"]) for run in json.loads(node.cli("status", "--json").stdout)
    }


def test_keys_of_a_later_release_survive_a_tick_a_continue_and_a_whole_run(idle, repo, script):
    run, redis = idle.start(repo, script("touch done"), check=DONE), idle.engine.redis
    rewrite(idle, run, lambda record: (record.update(later=1), record["settings"].update(later={"a": 2})))
    redis.command("ZADD", "superloop:due", 0, run.id)
    tick(idle.engine)
    idle.cli("status")
    idle.cli("pause", run.id)
    steering.resume(idle.engine, idle.get(run), None, {"max_calls": 5})
    assert idle.work_off(run).status == "COMPLETED"
    record = json.loads(redis.command("HGET", key(run), "run"))
    assert (record["later"], record["settings"]["later"], record["settings"]["max_calls"]) == (1, {"a": 2}, 5)


def test_a_run_of_a_newer_format_is_listed_and_left_alone(idle, repo, script):
    good, new = (idle.start(repo, script("touch done"), check=DONE) for _ in range(2))
    idle.work_off(good)
    redis = idle.engine.redis
    redis.command("HSET", key(new), "format", FORMAT + 1, "run", '{"from": "the future"}')
    redis.command("ZADD", "superloop:due", 0, new.id)
    before = redis.command("HGETALL", key(new))

    tick(idle.engine)
    assert listed(idle) == {good.id: ("COMPLETED", None), new.id: ("UNKNOWN", "too_new")}
    assert [run.reason for run in Client(idle.home.path).list()] == ["too_new", None]
    for command in ["status"], ["report", "-o", "-"]:
        shown = idle.cli(*command).stdout
        assert (good.id in shown, "stored by a newer superloop" in shown) == (True, True)
    assert good.id in idle.cli("clean", "--records").stdout
    for command in ("status", "continue", "cancel"):
        assert "stored by a newer superloop" in idle.cli(command, new.id, code=1).stderr
    assert redis.command("HGETALL", key(new)) == before


def test_however_many_runs_cannot_be_read_a_tick_revives_the_others_and_is_heard(idle, repo, script):
    run, redis = idle.start(repo, script(), check=DONE), idle.engine.redis
    idle.cli("pause", run.id)
    records = {f"new{n}": (FORMAT + 1, "{}") for n in range(MOST_IN_A_TICK + 1)} | {
        "torn": (1, "{"),
        "odd": ("x", ""),
    }
    for name, (version, text) in records.items():
        redis.command(
            "HSET", f"superloop:run:{name}", "format", version, "run", text, "token", 0, "lane", "x"
        )
    redis.command(
        "ZADD", "superloop:due", 1, run.id, *(word for name in [*records, "gone"] for word in (0, name))
    )
    tick(idle.engine)
    assert idle.get(run).status == "PENDING"
    assert [alive.service for alive in idle.engine.scanner.alive()] == ["watchdog"]


def test_a_damaged_run_is_cancelled_with_its_agent_and_its_batch_goes_on(node, repo, script, tmp_path):
    agent = script("hang")
    entries = [{"name": "torn", "goal": "One"}, {"goal": "Two", "needs": ["torn"]}]
    defaults = {"target": str(repo), "adapter-command": str(agent), "check": DONE}
    (tmp_path / "batch.json").write_text(json.dumps({"defaults": defaults, "runs": entries}))
    torn, needing = Client(node.home.path).submit_batch(tmp_path / "batch.json")
    agent.reached()
    node.engine.redis.command("HSET", key(torn), "run", '{"goal": "One"')

    assert listed(node)[torn.id] == ("UNKNOWN", "damaged")
    assert f"cancel {torn.id}` ends it" in node.cli("status").stdout
    assert "CANCELLED" in node.cli("cancel", "torn").stdout
    assert not is_alive(agent.calls()[0].pid)
    assert node.settled(needing).reason == "dependency_failed"
    assert "Cancelled 1 " in node.cli("cancel", "--batch", torn.batch).stdout
    node.cli("wait", "--batch", torn.batch, code=1)
    assert listed(node)[torn.id] == ("CANCELLED", "damaged")

    assert f"Kept {torn.id}" in node.cli("clean", "torn", "--records").stdout
    shutil.rmtree(node.home.work(torn.id))
    node.cli("clean", "torn", "--records")
    assert node.engine.redis.command("KEYS", "superloop:*torn") == []


def test_a_damaged_step_blocks_its_run_and_continue_does_it_again(idle, repo, script):
    run = idle.work_off(idle.start(repo, script("attempt 1 || touch done"), check=DONE, max_calls=1))
    idle.engine.redis.command("HSET", key(run, ":steps"), "baseline", "{torn")
    steering.resume(idle.engine, run, None, {"max_calls": 9})
    assert idle.work_off(run).detail == "The stored step baseline is damaged."
    assert idle.engine.redis.command("HGET", key(run, ":steps"), "baseline") == "{torn"
    assert "do baseline again" in idle.cli("status", run.id).stdout
    steering.resume(idle.engine, idle.get(run), None, {})
    assert idle.work_off(run).result.evidence == "checked"


def test_a_run_whose_workflow_is_missing_blocks_and_is_cancelled_with_its_work(idle, repo, script):
    run = idle.work_off(idle.start(repo, script("touch half"), check=DONE, max_calls=1))
    rewrite(idle, run, lambda record: record["settings"].update(workflow="gone"))
    steering.resume(idle.engine, idle.get(run), None, {"max_calls": 9})
    blocked = idle.work_off(run)
    assert (blocked.status, blocked.reason, blocked.resume_at) == ("BLOCKED", "unknown_workflow", None)
    assert "no workflow 'gone'" in idle.cli("status", run.id).stdout
    idle.cli("report", "-o", "-")
    assert "CANCELLED" in idle.cli("cancel", run.id).stdout
    assert "half" in repo.files(idle.get(run).work.branch)
    assert "no workflow 'gone'" in idle.cli("retry", run.id, code=2).stderr


def test_an_unreadable_schedule_is_listed_and_can_be_removed(idle, repo):
    for name in ("good", "torn"):
        schedules.add(
            idle.engine,
            name,
            Timetable(when="1d", timezone="UTC"),
            idle.draft(target=str(repo), adapter_command="true"),
        )
    idle.engine.redis.command("HSET", "superloop:schedule:torn", "schedule", "{")
    shown = idle.cli("schedule", "list").stdout
    assert ("good: 1d" in shown, "torn is damaged" in shown) == (True, True)
    idle.cli("schedule", "remove", "torn")


def test_status_shows_a_workflows_tables_without_importing_it(idle, repo, script):
    verdict = say({"score": 9, "issues": [], "suggestions": []})
    run = idle.work_off(idle.start(repo, script(executor="touch done", reviewer=verdict), workflow="review"))
    probe = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import superloop.__main__"
    shown = subprocess.run(
        [sys.executable, "-c", probe, "status", run.id], env=idle.env, capture_output=True, text=True
    ).stdout
    assert ("9/10" in shown, "superloop.api.views" in shown, "superloop.workflows" in shown) == (
        True,
        True,
        False,
    )


@pytest.mark.parametrize("text", ['{"work": "{}"}', "[1]", "{", ""])
def test_a_nodes_copy_of_the_steps_is_used_only_if_it_is_what_redis_has(idle, repo, script, text):
    agent, runs = script("touch done"), idle.engine.runs
    run = idle.start(repo, agent, check="test -f done")
    while idle.get(run).has_job:
        run_job(idle.engine, run.id, runs.ticket(run.id), bool)
        (idle.home.work(run.id) / "steps.json").write_text(text)
    assert (idle.get(run).result.evidence, len(agent.calls())) == ("checked", 1)
