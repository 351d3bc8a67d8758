"""The review workflow: only a number, with passing checks, approves."""

import json

import pytest

from tests.harness import claude
from tests.harness.script import say

DONE = "test -f done"
WORK = 'echo "$SUPERLOOP_STEP" >> done; echo "Worked in $SUPERLOOP_STEP."'


def verdict(score, *issues):
    return say({"score": score, "issues": issues, "suggestions": []})


def test_rounds_go_on_until_the_score_is_nine_and_each_side_hears_the_other(node, repo, script):
    agent = script(executor=WORK, reviewer=f"step 'round-1/*' && {verdict(8, 'No limit.')} || {verdict(9)}")
    done = node.cli("start", "-w", "review", "Add it", "-n", 5, "-d", repo, "-v", "--adapter-command", agent)
    assert done.stdout.startswith("Worked in round-2/execute.")
    assert "COMPLETED (reviewed)" in done.stdout
    second_work, second_review = agent.calls()[2:]
    assert all(text in second_work.prompt for text in ("Add it", "No limit.", "Worked in round-1/execute."))
    assert all(text in second_review.prompt for text in ("No limit.", "+round-2/execute"))


@pytest.mark.parametrize(
    ("answer", "check", "reason"),
    [
        ("echo 'Score 2/10, NOT APPROVED'", DONE, "three_strikes"),
        (f"echo APPROVED; {verdict(2, 'APPROVED')}", DONE, "not_approved"),
        (verdict(10), "false", "not_approved"),
        (verdict(11), DONE, "three_strikes"),
    ],
)
def test_what_never_passes(node, repo, script, answer, check, reason):
    run = node.run(repo, script(executor=WORK, reviewer=answer), workflow="review", check=check, iterations=1)
    assert (run.reason, run.result.evidence) == (reason, None)
    assert reason == "three_strikes" or "done" in repo.files(run.work.branch)


def test_the_same_findings_with_no_change_are_a_stalemate(node, repo, script):
    agent = script(executor="touch done", reviewer=verdict(5, "It has no tests."))
    run = node.run(repo, agent, workflow="review", iterations=9)
    assert (run.status, run.reason, len(agent.calls())) == ("FAILED", "stalemate", 4)
    rounds = node.cli("status", run.id).stdout.partition("Rounds")[2]
    issues = [row.partition("none")[2].strip() for row in rounds.splitlines() if "5/10" in row]
    assert issues == ["It has no tests"] * 2


def test_without_gemini_another_agent_reviews_and_the_run_says_which(node, repo, fake_claude):
    approval = claude.result(json.dumps({"score": 9, "issues": [], "suggestions": []}))
    agent = fake_claude(executor=claude.result("Forty-two."), reviewer=approval)
    node.configure('[roles.reviewer]\nagent = "claude:haiku"')
    run = node.run(repo, workflow="review")
    assert (run.result.answer, run.work.changed, "haiku" in agent.calls()[1].arguments) == (
        "Forty-two.",
        False,
        True,
    )
    assert "claude:haiku on the API key in ANTHROPIC_API_KEY (reviewer)" in node.cli("status", run.id).stdout


def test_each_score_is_logged_and_advice_that_comes_with_an_approval_is_shown(idle, repo, script):
    verdict = say({"score": 9, "issues": [], "suggestions": ["Name it better"]})
    agent = script("mkdir .a; touch .a/.gitkeep work", reviewer=verdict)
    run = idle.complete(repo, agent, workflow="review")
    status = idle.cli("status", run.id).stdout
    assert "Round 1 scores 9/10; the pass mark is 9." in idle.log(run)
    assert "Advice:   Name it better" in status
    assert "Changed:  work (added), .a/.gitkeep (added)" in status
