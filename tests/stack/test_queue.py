"""Messages, the watchdog, and what Flower shows."""

import urllib.error

import pytest
import redis

from superloop.model.run import Message
from tests.harness.script import say
from tests.harness.waiting import is_alive, until

DONE = "test -f done"


def busy(node, repo, script):
    agents = [script("mark hanging; await go; touch done") for _ in range(2)]
    runs = [node.start(repo, agent, check=DONE) for agent in agents]
    for agent in agents:
        agent.reached()
    return agents, runs


def jobs(node, run):
    return [job for job in node.flower("/api/tasks").values() if run.id in (job["args"] or "")]


def test_a_message_delivered_twice_runs_the_agent_once(node, repo, script):
    agent = script("mark hanging; await go; touch done")
    run = node.start(repo, agent, check=DONE)
    agent.reached()
    for ticket in range(node.engine.runs.ticket(run.id) + 1):
        node.engine.send(Message(run=node.get(run), ticket=ticket, sent_at=node.engine.redis.now()))
    assert node.run(repo, script("touch done"), check=DONE).status == "COMPLETED"
    agent.mark("go")
    assert (node.settled(run).status, len(agent.calls())) == ("COMPLETED", 1)


def test_with_every_slot_busy_the_watchdog_resends_a_lost_message_but_not_a_backlog(node, repo, script):
    agents, _ = busy(node, repo, script)
    redis, late = node.engine.redis, script("touch done")
    lost, waiting = (node.start(repo, late, check=DONE) for _ in range(2))
    assert lost.id in redis.command("RPOP", lost.lane.key)
    until(lambda: redis.command("LLEN", lost.lane.key) == 2)

    later = redis.now() + node.engine.config.lease
    until(lambda: float(redis.command("HGET", "superloop:watchdog", "ticked")) > later)
    lengths = {q["name"]: q["messages"] for q in node.flower("/api/queues/length")["active_queues"]}
    assert lengths[lost.lane.queue] == 2
    for agent in agents:
        agent.mark("go")
    assert [node.settled(run).status for run in (lost, waiting)] == ["COMPLETED"] * 2
    assert len(late.calls()) == 2


def test_flower_lists_the_jobs_and_shows_a_failed_attempt_as_failed(node, repo, script):
    run = node.run(repo, script("attempt 1 && echo broken >&2 && exit 9; touch done"), check=DONE)
    until(lambda: [job["state"] for job in jobs(node, run)].count("SUCCESS") == 4, lambda: jobs(node, run))
    (failed,) = (job for job in jobs(node, run) if job["state"] == "FAILURE")
    assert failed["name"] == "task.worker"
    assert "exited with 9. broken" in failed["exception"]
    assert not any("watchdog" in (job["name"] or "") for job in node.flower("/api/tasks").values())


@pytest.mark.parametrize(
    ("options", "gates"), [({}, 0), ({"check": DONE}, 1), ({"hidden_check": DONE}, 1)], ids=str
)
def test_only_a_gate_with_commands_has_a_job_of_its_own(node, repo, script, options, gates):
    agent = script(executor="touch done", reviewer=say({"score": 9, "issues": [], "suggestions": []}))
    run = node.run(repo, agent, workflow="review", **options)
    assert run.status == "COMPLETED"
    until(lambda: "review.reviewer" in [job["name"] for job in jobs(node, run)])
    assert [job["name"] for job in jobs(node, run)].count("review.gate") == gates


def test_flower_shows_a_failed_publish_as_failed_with_its_run_and_step(node, repo, script):
    run = node.run(repo, script(f"touch done; git -C {repo} branch superloop"), check=DONE)
    (failed,) = until(lambda: [job for job in jobs(node, run) if job["state"] == "FAILURE"])
    assert (failed["args"], "publish_failed" in failed["exception"]) == (f"{run.id} gate", True)
    assert 'data-column="args"' in node.flower("/tasks", read=lambda page: page.read().decode())


def test_flowers_terminate_pauses_the_run(node, repo, script):
    agent = script("touch done; attempt 1 && hang; true")
    run = node.start(repo, agent, check=DONE)
    agent.reached()
    (job,) = until(
        lambda: [j for j in jobs(node, run) if (j["name"], j["state"]) == ("task.worker", "STARTED")]
    )
    node.flower(f"/api/task/revoke/{job['uuid']}?terminate=true", "POST")
    assert node.settled(run).reason == "paused"
    assert not is_alive(agent.calls()[0].pid)
    assert "COMPLETED" in node.cli("continue", run.id).stdout


def test_flower_needs_its_password(node):
    assert node.files.flower().url.startswith("http://127.0.0.1:")
    with pytest.raises(urllib.error.HTTPError, match="401"):
        node.flower("/api/tasks", login="superloop:wrong")


def test_a_run_whose_storing_got_no_reply_is_not_stored_twice(node, repo, script, monkeypatch):
    real, lost = redis.Redis.parse_response, []

    def lose_the_first(*args, **options):
        if (reply := real(*args, **options)) == "stored" and not lost:
            lost.append(reply)
            raise redis.ConnectionError
        return reply

    monkeypatch.setattr(redis.Redis, "parse_response", lose_the_first)
    before = {run.id for run in node.engine.runs.newest()}
    run = node.run(repo, script("touch done"), check="test -f done")
    assert lost
    assert {each.id for each in node.engine.runs.newest()} - before == {run.id}
