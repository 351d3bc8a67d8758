"""Usage limits, logins, places and budgets. None of them costs a strike."""

import json
import os
import time

import pytest

from superloop.engine.control import steering
from superloop.engine.job.context import JobContext
from superloop.store import admission
from tests.harness import claude
from tests.harness.script import say
from tests.harness.waiting import until

DONE = "test -f done"
LIMITED = "marked back || { echo 'retry-after: 3600' >&2; exit 75; }"


def blocked(node, run, reason):
    return node.when(run, lambda now: now.reason == reason)


def test_one_limit_pauses_the_agent_for_all_runs_and_one_probe_goes_first(node, repo, script):
    agent = script(f"{LIMITED}; mark probing; await go; touch done")
    runs = [node.start(repo, agent, check=DONE)]
    assert 3500 < blocked(node, runs[0], "usage_limit").resume_at - time.time() <= 3600
    runs += [node.start(repo, agent, check=DONE) for _ in range(4)]
    assert node.run(repo, script("touch done"), check=DONE).status == "COMPLETED"
    for run in runs:
        blocked(node, run, "usage_limit")
    assert len(agent.calls()) == 1
    assert f"Agent {agent.name} is paused (usage_limit) until" in node.cli("status").stdout

    agent.mark("back")
    steering.resume(node.engine, node.get(runs[0]), None, {})
    agent.reached("probing")
    steering.resume(node.engine, node.get(runs[1]), None, {})
    blocked(node, runs[1], "usage_limit")
    assert len(agent.calls()) == 2
    agent.mark("go")
    assert {node.settled(run).status for run in runs} == {"COMPLETED"}
    assert (node.counted(runs[0]), node.get(runs[0]).spending.usage.calls) == (["wait", "success"], 1)
    assert admission.pauses(node.engine.redis) == []


def test_a_limit_is_waited_out_across_a_restart(node, repo, script):
    agent = script("date +%s >> $here/times; attempt 1 && echo 'retry-after: 9' >&2 && exit 75; touch done")
    run = blocked(node, node.start(repo, agent, check=DONE), "usage_limit")
    node.cli("down")
    node.cli("up")
    assert (node.settled(run).status, node.counted(run)) == ("COMPLETED", ["wait", "success"])
    assert int((agent.folder / "times").read_text().split()[1]) >= int(run.resume_at)


def test_with_a_fallback_the_run_moves_on_from_the_resume_prompt(node, repo, script):
    first, second = (
        script(f"touch half; {LIMITED}"),
        script('test "$FLAVOUR $1" = "mild --fast" && touch done'),
    )
    node.configure(f"""
        [agents.spare]
        command = "{second}"
        wrapper = "env FLAVOUR=mild"
        args = ["--fast"]
        env = {{ SPARE_KEY = "a-secret-value" }}
    """)
    run = node.run(repo, first, check=DONE, fallback="spare")
    assert (run.status, node.counted(run)) == ("COMPLETED", ["wait", "success"])
    assert "RESUME" in second.calls()[0].prompt
    assert "SPARE_KEY=a-secret-value" in second.calls()[0].env
    assert "a-secret-value" not in run.model_dump_json()


def test_max_parallel_holds_and_a_waiting_run_holds_no_slot(node, repo, script):
    agent = script(
        'mkdir "$here/busy" || mark overlap; mark started; await go; rm -r "$here/busy"; touch done'
    )
    node.configure(f'[agents.one]\ncommand = "{agent}"\nmax-parallel = 1')
    runs = [node.start(repo, check=DONE, named="one")]
    agent.reached("started")
    runs += [blocked(node, node.start(repo, check=DONE, named="one"), "agent_busy") for _ in range(2)]
    assert node.run(repo, script("touch done"), check=DONE).status == "COMPLETED"
    agent.mark("go")
    assert {node.settled(run).status for run in runs} == {"COMPLETED"}
    assert not agent.marked("overlap")


def test_a_subscription_withholds_the_key_and_keeps_its_reserve(node, repo, fake_claude):
    window = {"five_hour": {"utilization": 0.8, "resetsAt": (resets := int(time.time()) + 900)}}
    usage = say(
        {"type": "rate_limit_event", "rate_limit_info": {"status": "allowed", "unifiedWindows": window}}
    )
    agent = fake_claude(f"touch done; {usage}; {claude.result()}")
    node.configure('[agents.claude]\nauth = "subscription"\nreserve = 0.2')
    first = node.run(repo, check=DONE)
    assert (first.status, first.spending.credentials) == ("COMPLETED", {"claude": "its own login"})
    assert "ANTHROPIC_API_KEY" not in agent.calls()[0].env
    second = blocked(node, node.start(repo, check=DONE), "usage_limit")
    assert (second.resume_at, len(agent.calls())) == (resets, 1)
    assert "20% is kept in reserve" in second.detail


def test_cumulative_cost_is_counted_once_and_max_cost_stops_the_run(node, repo, fake_claude):
    totals = (
        f"attempt {n} && {claude.result(total_cost_usd=cost)}" for n, cost in [(1, 0.4), (2, 1.1), (3, 0.2)]
    )
    agent = fake_claude(f"attempt 3 && touch done; {'; '.join(totals)}; true")
    run = node.run(repo, check=DONE, max_cost="$1")
    assert (run.reason, run.spending.usage.cost_usd) == ("budget_spent", 1.1)
    assert agent.calls()[1].arguments[-2:] == ["--max-budget-usd", "0.6000"]
    assert "--max-cost <USD>" in node.cli("status", run.id).stdout
    assert "cost $1.30" in node.cli("continue", run.id, "--max-cost", 2).stdout


def test_a_batch_stops_at_its_max_cost(node, repo, fake_claude, tmp_path):
    agent = fake_claude(f"touch $SUPERLOOP_RUN; {claude.result(total_cost_usd=0.6)}")
    runs = [{"name": f"n{n}", "needs": [f"n{n - 1}"] * bool(n)} for n in range(3)]
    shared = {"goal": "Go", "target": "app", "check": "true", "trust-checks": True}
    (file := tmp_path / "batch.json").write_text(
        json.dumps({"budget": {"max-cost": 1}, "defaults": shared, "runs": runs})
    )
    last = node.engine.runs.get(node.cli("submit", file, env={"PATH": os.environ["PATH"]}).stdout.split()[-1])
    assert "its max-cost of 1" in blocked(node, last, "budget_spent").detail
    assert len(agent.calls()) == 2


def test_a_deadline_ends_the_call_without_a_strike(node, repo, script):
    agent = script("marked late && touch done || hang")
    run = node.run(repo, agent, check=DONE, deadline="3s")
    assert (run.reason, run.strikes, "--deadline" in run.detail) == ("budget_spent", 0, True)
    agent.mark("late")
    done = node.cli("continue", run.id, "--deadline", "1h")
    assert "cost unknown" in done.stdout


def test_a_command_agents_result_file_gives_its_answer_and_counts_against_the_cap(node, repo, script):
    result = say({"answer": "I made it.", "input_tokens": 7, "cost_usd": 0.6})
    agent = script(f'echo Chatter; {result} > "$SUPERLOOP_RESULT_FILE"; attempt 3 && touch done')
    run = node.run(repo, agent, check=DONE, max_cost=1)
    assert (run.reason, len(agent.calls())) == ("budget_spent", 2)
    assert "cost $1.80" in node.cli("continue", run.id, "--max-cost", 2).stdout
    run = node.get(run)
    assert (run.result.last_words, run.spending.usage.input_tokens) == ("I made it.", 21)
    assert run.spending.unpriced == []


def test_a_cost_cap_on_an_agent_that_reports_none_says_so(node, repo, script):
    done = node.cli("start", "Go", "-d", repo, "--adapter-command", script(), "--max-cost", 1, "--detach")
    assert "reports no cost" in done.stderr


def test_the_daily_cap_holds_for_all_runs_until_midnight(node, repo, script):
    agent, today = script("touch done"), f"superloop:day:{time.strftime('%F')}"
    made = round(float(node.engine.redis.command("HGET", today, "calls") or 0))
    node.configure(f"daily-calls = {made + 1}")
    runs = [node.start(repo, agent, check=DONE) for _ in range(2)]
    until(
        lambda: {node.get(run).reason or node.get(run).status for run in runs} == {"COMPLETED", "daily_cap"}
    )
    assert len(agent.calls()) == 1
    assert time.localtime(max(node.get(run).resume_at or 0 for run in runs))[3:6] == (0, 0, 0)


def test_an_attempt_that_floods_is_ended_and_a_key_that_it_prints_is_masked(node, repo, fake_claude):
    agent = fake_claude(f'attempt 1 && yes; echo "key $ANTHROPIC_API_KEY" >&2; touch done; {claude.result()}')
    run = node.run(repo, check=DONE, max_output_mb=1)
    assert "max-output-mb" in agent.calls()[1].prompt
    assert "key ***" in node.log(run)


def test_a_pause_that_ends_just_after_it_refused_a_call_is_not_waited_out_again(
    idle, repo, script, monkeypatch
):
    agent, admit = script("echo 'retry-after: 3600' >&2; exit 75"), admission.admit
    ends = idle.complete(repo, agent, check="false").resume_at

    def admit_slowly(*arguments):
        monkeypatch.setattr(JobContext, "now", lambda _: ends + 1)
        return admit(*arguments)

    monkeypatch.setattr(admission, "admit", admit_slowly)
    assert idle.complete(repo, agent, check="false").resume_at == pytest.approx(ends, abs=1)
