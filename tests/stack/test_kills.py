"""A run outlives every process that works on it."""

import os
import signal

import psutil
import pytest

from tests.harness.waiting import is_alive, until

DONE = "test -f first -a -f second"
TWO_HALVES = """
if attempt 1; then echo kept > first; (trap '' TERM; setsid sleep 600) & mark hanging; await go; fi
echo made > second
"""


def ancestor(agent, generations):
    process = psutil.Process(agent.calls()[0].pid)
    return [process, *process.parents()][generations].pid


def assert_whole(node, repo, run):
    run = node.settled(run)
    assert (run.status, run.result.evidence) == ("COMPLETED", "checked"), node.log(run)
    assert repo.read(run.work.branch, "first") == "kept"
    journal = node.journal(run)
    assert [len(journal[step].attempts) for step in ("prepare", "baseline", "gate")] == [1, 1, 1]
    assert "strike" not in node.counted(run)
    assert node.processes("run/") == []


@pytest.mark.parametrize("generations", range(4), ids=["agent", "supervisor", "pool process", "worker"])
def test_a_killed_process_is_succeeded_from_the_resume_prompt(node, repo, script, generations):
    agent = script(TWO_HALVES)
    run = node.start(repo, agent, check=DONE)
    agent.reached()
    os.kill(ancestor(agent, generations), signal.SIGKILL)
    assert_whole(node, repo, run)
    _, second = agent.calls()
    assert "interrupted" in second.prompt
    assert "differ from the start: first" in second.prompt


def test_a_killed_beat_is_restarted_and_still_resumes_runs(node, repo, script):
    agent = script(TWO_HALVES)
    run = node.start(repo, agent, check=DONE)
    agent.reached()
    os.kill(node.pid("beat"), signal.SIGKILL)
    os.kill(ancestor(agent, 0), signal.SIGKILL)
    assert_whole(node, repo, run)


def test_redis_restarting_in_mid_job_stops_neither_that_job_nor_the_next(node, repo, script):
    agent = script(TWO_HALVES)
    run = node.start(repo, agent, check=DONE)
    agent.reached()
    os.kill(node.pid("redis"), signal.SIGKILL)
    agent.mark("go")
    assert_whole(node, repo, run)
    assert_whole(node, repo, node.start(repo, agent, check=DONE))
    assert len(agent.calls()) == 2


def test_everything_killed_at_once_goes_on_after_up(node, repo, script):
    agent = script(TWO_HALVES)
    run = node.start(repo, agent, check=DONE)
    agent.reached()
    node.kill_everything()
    node.cli("up")
    assert_whole(node, repo, run)


def test_a_result_left_on_disk_by_a_dead_job_is_not_paid_for_again(node, repo, script):
    agent = script(TWO_HALVES)
    run = node.start(repo, agent, check=DONE)
    agent.reached()
    supervisor, pool_process = ancestor(agent, 1), ancestor(agent, 2)
    os.kill(pool_process, signal.SIGSTOP)
    agent.mark("go")
    until(lambda: not is_alive(supervisor))
    os.kill(pool_process, signal.SIGKILL)
    assert_whole(node, repo, run)
    assert len(agent.calls()) == 1


def test_a_kill_during_the_gate_runs_the_gate_again_but_not_the_agent(node, repo, script):
    agent = script("touch done")
    check = script("test -f done || exit 1; marked hanging || hang")
    run = node.start(repo, agent, check=str(check))
    check.reached()
    os.kill(node.pid("worker"), signal.SIGKILL)
    assert node.settled(run).status == "COMPLETED"
    assert (len(agent.calls()), node.counted(run, "gate")) == (1, ["interruption", "success"])


def test_a_frozen_worker_changes_nothing_when_it_thaws(node, repo, script):
    agent = script("""
        if attempt 1; then echo kept > first; echo $$ > "$here/old"; mark hanging
            await thawed; touch late; fi
        grep -qs . "/proc/$(cat "$here/old")/cmdline" && mark shared  # `kill -0` would count a zombie
        touch second
    """)
    run = node.start(repo, agent, check=DONE)
    agent.reached()
    frozen = [psutil.Process(node.pid("worker"))]
    frozen += frozen[0].children()
    for process in frozen:
        process.suspend()
    other = node.spawn("worker", "--concurrency", "1")
    try:
        assert_whole(node, repo, run)
        before = node.get(run), node.journal(run)
    finally:
        other.terminate()
        other.communicate()
        for process in reversed(frozen):  # the worker last, for it reaps the one that was evicted
            process.resume()
    agent.mark("thawed")
    assert node.run(repo, script("touch x"), check="test -f x").status == "COMPLETED"
    assert (node.get(run), node.journal(run)) == before
    assert not agent.marked("shared")
    assert not (run.placement.workspace / "late").exists()


def test_one_of_two_workers_dying_leaves_the_others_run_alone(node, repo, script):
    agents = [script(TWO_HALVES) for _ in range(3)]
    other = node.spawn("worker", "--concurrency", "1")
    try:
        runs = [node.start(repo, agent, check=DONE) for agent in agents]
        for agent in agents:
            agent.reached()
        spared = [ancestor(agent, 3) for agent in agents].index(other.pid)
        os.kill(node.pid("worker"), signal.SIGKILL)
        os.kill(node.pid("beat"), signal.SIGKILL)
        assert {node.settled(run).status for run in runs if run is not runs[spared]} == {"COMPLETED"}
        agents[spared].mark("go")
        assert node.settled(runs[spared]).status == "COMPLETED"
    finally:
        other.terminate()
        other.communicate()
    assert [len(agent.calls()) for agent in [agents.pop(spared), *agents]] == [1, 2, 2]


def test_down_checkpoints_and_two_ups_at_once_resume_on_one_stack(node, repo, script):
    agent = script(TWO_HALVES)
    node.cli("start", "Go", "-d", repo, "--adapter-command", agent, "--check", DONE, "--detach")
    agent.reached()
    run = next(node.engine.runs.newest())
    node.cli("down")
    assert node.processes() == []
    assert [node.status(run)[key] for key in ("status", "changed")] == ["INTERRUPTED", True]
    assert "+kept" in node.cli("diff", run.id).stdout
    assert node.processes() == []

    first, second = (up.communicate()[0] for up in [node.spawn("up"), node.spawn("up")])
    assert first == second
    assert node.files.flower().url in first
    assert node.files.flower_login() in first
    assert len(node.processes("keeper")) == 1
    assert_whole(node, repo, run)


def test_a_run_goes_on_at_once_when_redis_is_older_than_its_files(node, repo, script):
    agent = script(TWO_HALVES)
    run = node.start(repo, agent, check=DONE)
    agent.reached()
    (node.home.work(run.id) / "fence" / "1000.1").touch()  # as a job that the restored Redis never knew
    os.kill(ancestor(agent, 0), signal.SIGKILL)
    assert_whole(node, repo, run)


def test_a_new_worker_resumes_the_last_ones_runs_without_waiting_for_their_leases(new_node, repo, script):
    node, agent = new_node(SUPERLOOP_LEASE="3600"), script("attempt 1 && hang; touch done")
    node.serve("worker")
    run = node.start(repo, agent, check="test -f done")
    agent.reached()
    os.kill(ancestor(agent, 3), signal.SIGKILL)
    node.serve("worker")
    assert (node.settled(run).result.evidence, node.counted(run)) == ("checked", ["interruption", "success"])
