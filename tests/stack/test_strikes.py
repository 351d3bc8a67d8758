"""Bad endings: strikes, time limits, stalls, and the processes that an agent leaves."""

import pytest

from tests.harness import claude
from tests.harness.waiting import is_alive, until

DONE = "test -f done"
STUBBORN = """setsid sh -c 'trap "" TERM; echo $$ > "$0/stubborn"; exec env -i sleep 600' "$here" &
until test -s "$here/stubborn"; do sleep 0.05; done
"""


def stubborn(agent):
    return int((agent.folder / "stubborn").read_text())


def test_claiming_success_three_times_climbs_the_ladder_and_blocks(node, repo, script):
    agent = script("echo 'All done! <promise>COMPLETE</promise>'")
    check = "echo two of five; exit 1"
    done = node.cli("start", "Do five", "-d", repo, "--adapter-command", agent, "--check", check, code=3)
    first, second, third = (call.prompt for call in agent.calls())
    assert "Strike" not in first
    assert "Strike 1 of 3. Change strategy" in second
    assert "Strike 2 of 3. Take another approach" in third
    assert "two of five" in third.partition("RESUME")[2]
    for words in ("BLOCKED (three_strikes)", "by itself at", "superloop pause"):
        assert words in done.stdout
    assert repo.branches() == {"main"}


def test_the_watchdog_revives_a_blocked_run_twice_and_then_leaves_it(node, repo, script):
    agent = script("echo Done.")
    run = node.start(repo, agent, check="false", revive_after="0.1, 0.1")
    assert node.when(run, lambda now: now.at_rest).reason == "three_strikes"
    assert len(agent.calls()) == 9
    assert "has been revived" in agent.calls()[3].prompt
    assert node.log(run).count("Watchdog: RESUMING after three_strikes") == 2


@pytest.mark.parametrize("says", ["echo 'No such model.'", "echo Starting; echo 'No such model.' >&2"])
def test_a_failed_command_is_quoted_whichever_stream_it_used(idle, repo, script, says):
    run = idle.complete(repo, script(f"{says}; exit 3"), check=DONE)
    assert run.detail.endswith("exited with 3. No such model.")


def test_partial_work_goes_on_until_the_check_passes(node, repo, script):
    agent = script("echo item >> items; echo 'All five are done.'")
    run = node.run(repo, agent, check="test $(wc -l < items) = 3")
    assert (run.status, node.counted(run)) == ("COMPLETED", ["strike", "strike", "success"])


def test_a_time_limit_ends_the_whole_tree_and_is_a_strike_without_progress(node, repo, script):
    agent = script(f"if attempt 1; then\n{STUBBORN}hang; fi; touch done")
    run = node.run(repo, agent, check=DONE, call_timeout="2s")
    assert node.counted(run) == ["strike", "success"]
    assert "time limit" in agent.calls()[1].prompt
    assert not is_alive(stubborn(agent))


def test_a_time_limit_after_progress_is_only_an_interruption(node, repo, script):
    agent = script("if attempt 1; then touch half; hang; fi; touch done")
    assert node.counted(node.run(repo, agent, check=DONE, call_timeout=2)) == ["interruption", "success"]


def test_a_check_that_outlasts_its_limit_fails(node, repo, script):
    run = node.run(
        repo, script("touch done"), check="test -f done && sleep 600", check_timeout=1, max_calls=1
    )
    assert run.reason == "budget_spent"
    assert run.result.gate.results[0].summary.endswith("ran out of time")


def test_five_interruptions_with_no_progress_are_a_crash_loop(node, repo, script):
    agent = script("kill -KILL $$")
    run = node.run(repo, agent, check=DONE)
    assert (run.reason, run.resume_at, len(agent.calls())) == ("crash_loop", None, 5)


@pytest.mark.parametrize("ending", ["normal", "cancel"])
def test_a_grandchild_that_ignores_term_does_not_survive(node, repo, script, ending):
    agent = script(STUBBORN + "touch done; mark started; await go")
    run = node.start(repo, agent, check=DONE)
    agent.reached("started")
    agent.mark("go") if ending == "normal" else node.cancel(run)
    assert node.settled(run).status == {"normal": "COMPLETED", "cancel": "CANCELLED"}[ending]
    until(lambda: not is_alive(stubborn(agent)))


def test_a_denied_tool_with_nothing_changed_is_a_strike_that_names_it(node, repo, fake_claude):
    denial = {"tool_name": "Write", "tool_input": {"file_path": "/etc/app.conf"}}
    agent = fake_claude(f"attempt 1 || touch done; {claude.result(permission_denials=[denial])}")
    run = node.run(repo, check=DONE)
    assert node.counted(run) == ["strike", "success"]
    assert "denied: Write /etc/app.conf" in agent.calls()[1].prompt


def test_a_silent_tool_call_outlives_the_stall_limit(node, repo, fake_claude):
    fake_claude(f"{claude.tool('make')}; sleep 4.5; touch done; {claude.tool_done()}; {claude.result()}")
    assert node.counted(node.run(repo, check=DONE, stall="1.5s")) == ["success"]


def test_a_cli_that_hangs_mid_stream_is_killed_and_its_conversation_resumed(node, repo, fake_claude):
    agent = fake_claude(f"touch done; {claude.text('Hm')}; attempt 1 && hang; {claude.result()}")
    assert node.counted(node.run(repo, check=DONE, stall="1.5s")) == ["interruption", "success"]
    first, second = (call.arguments for call in agent.calls())
    assert first[first.index("--session-id") + 1] == second[second.index("--resume") + 1]


def test_a_cli_that_hangs_after_its_result_is_killed_and_the_result_kept(node, repo, fake_claude):
    fake_claude(f"touch done; {claude.result('The answer.', total_cost_usd=0.25)}; hang")
    run = node.run(repo, check=DONE)
    assert (run.result.answer, run.spending.usage.cost_usd, node.counted(run)) == (
        "The answer.",
        0.25,
        ["success"],
    )


def test_a_lost_conversation_gets_one_fresh_start_and_no_strike(node, repo, fake_claude):
    agent = fake_claude(f"""
        attempt 1 && touch half && kill -KILL $$
        case "$*" in *--resume*) {claude.failure("", errors=["No conversation found with session ID"])};; esac
        touch done; {claude.result()}
    """)
    run = node.run(repo, check=DONE)
    assert node.counted(run) == ["interruption", "nothing", "success"]
    assert "--session-id" in agent.calls()[2].arguments
    assert "differ from the start: half" in agent.calls()[2].prompt
