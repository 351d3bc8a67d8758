"""The honest ways out: an agent asks or disputes a check, and a person replaces one."""

import re

import pytest

from superloop.api.session import Session
from superloop.engine.control import steering
from superloop.engine.job.context import JobContext
from superloop.engine.submit.runs import submit
from superloop.engine.submit.successors import draft_retry
from superloop.model.notices import notice_of
from tests.harness import claude
from tests.harness.script import say

CHECK = "test -e done"
ACCEPT = say({"accept": True, "issues": []})
ASK = 'superloop state ask --question "Which currency?" --choice Euros --choice Pounds'
MARKED = "I stopped.\n\n**QUESTION:** Which currency?\n- CHOICE: Euros\n- CHOICE: Pounds"


def plan(*checks):
    return say({"stages": [], "checks": checks, "why_none_can_fail": ""})


@pytest.mark.parametrize(
    "asks", [f"{ASK} >&2; {claude.result()}", claude.result(MARKED)], ids=["command", "answer"]
)
def test_a_question_blocks_with_no_strike_and_its_answer_resumes_the_conversation(
    idle, repo, fake_claude, asks
):
    agent = fake_claude(f"if attempt 1; then touch begun; {asks}; else touch done; {claude.result()}; fi")
    run = idle.complete(repo, None, check=CHECK)
    assert (run.status, run.reason, run.strikes, run.resume_at) == ("BLOCKED", "question", 0, None)
    assert "Which currency?" in notice_of(run).text
    assert idle.status(run)["question"]["choices"]["2"] == "Pounds"

    steering.answer(idle.engine, run, "2", "Round down.")
    run, (first, second) = idle.work_off(run), agent.calls()
    assert (run.result.evidence, repo.files(run.work.branch)) == ("checked", {"README", "begun", "done"})
    assert second.arguments[second.arguments.index("--resume") + 1] in first.arguments
    assert all(text in second.prompt for text in ("answered: Pounds", "Round down.", "state ask"))


def test_an_agent_that_changes_nothing_and_wants_a_decision_is_heard_at_once(idle, repo, script):
    agent = script("echo 'I need a decision on the currency.'")
    run = idle.complete(repo, agent, check=CHECK)
    assert (run.reason, len(agent.calls())) == ("question", 1)
    assert "decision on the currency" in idle.cli("status", run.id).stdout
    assert "--note" in idle.cli("answer", run.id, "1", code=2).stderr


def test_any_block_shows_the_agents_last_words(idle, repo, script):
    agent = script("echo 'The server is gone.'")
    idle.configure("revive-after = []")
    run = idle.complete(repo, agent, check=CHECK)
    assert (run.reason, idle.status(run)["last_words"]) == ("three_strikes", "The server is gone.")
    assert "The server is gone." in idle.cli("status", run.id).stdout
    assert "The server is gone." in notice_of(run).text
    assert ["You may stop" in call.prompt for call in agent.calls()] == [True] * 3


def test_only_the_agent_of_a_queued_run_can_ask(idle):
    assert "queued run" in idle.cli("state", "ask", "--question", "Why?", code=2).stderr


@pytest.mark.parametrize(("answer", "calls"), [("DISPUTE: it has the wrong path.", 2), ("It is done.", 3)])
def test_a_disputed_check_is_planned_again_with_its_output(idle, repo, script, answer, calls):
    agent = script(
        planner=f"step plan && {plan('cat src/done')} || {plan('cat done')}",
        worker=f"touch done; echo '{answer}'",
        reviewer=ACCEPT,
    )
    run = idle.complete(repo, agent)
    assert (run.result.evidence, len(agent.calls("worker"))) == ("self-checked", calls)
    assert all(text in agent.calls("planner")[1].prompt for text in (answer, "src/done: No such file"))


def test_the_users_check_cannot_be_disputed(idle, repo, script):
    agent = script(planner=plan("false"), worker="rm -f README; echo 'DISPUTE: it is wrong.'")
    run = idle.complete(repo, agent, check="test -e README")
    assert (run.reason, len(agent.calls("planner"))) == ("three_strikes", 1)


@pytest.mark.parametrize("words", ["Done.", "QUESTION: Is the check right?"])
def test_continue_replaces_the_checks_and_measures_the_start_again(idle, repo, script, words):
    agent = script(f"touch done; attempt 1 && echo '{words}'; true")
    run = idle.complete(repo, agent, check="test -e dnoe")
    assert run.status == "BLOCKED"
    run = idle.resume(run, check=[CHECK])
    assert (run.result.evidence, [each.command for each in run.result.gate.results]) == ("checked", [CHECK])


def test_a_new_check_that_passed_at_the_start_is_no_evidence(idle, repo, script):
    green = say({"stages": [], "checks": [], "why_none_can_fail": "It is green."})
    agent = script(worker="touch done", planner=green, reviewer=ACCEPT)
    run = idle.complete(repo, agent, check="false")
    assert idle.resume(run, check=["true"]).result.evidence == "reviewed"


def test_retry_with_a_new_check_measures_it_before_the_first_runs_work(idle, repo, script):
    first = idle.complete(repo, script("touch done"), check="false", max_calls=1)
    idle.cancel(first)
    draft = draft_retry(idle.engine, idle.get(first), None, Session(idle.home).caller, {"check": [CHECK]})
    run = idle.work_off(submit(idle.engine, draft))
    assert (run.result.evidence, run.settings.check) == ("checked", [CHECK])


def test_time_spent_waiting_for_an_answer_is_not_counted_as_spent(idle, repo, script, monkeypatch):
    agent = script("attempt 1 && echo 'QUESTION: Which?' || touch done")
    run, now = idle.complete(repo, agent, check="test -f done"), JobContext.now
    steering.answer(idle.engine, run, "1", "That")
    monkeypatch.setattr(JobContext, "now", lambda context: now(context) + 86_400)
    run = idle.work_off(run)
    assert run.ended_at - run.started_at > 86_400
    assert re.search(r"Spent: +(\d+m ?)?(\d+s)?, 2 agent calls", idle.cli("status", run.id).stdout)
