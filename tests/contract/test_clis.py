"""What superloop relies on each real CLI to do."""

import shutil
import time
from datetime import datetime

import pytest

from tests.contract.turns import INPUT_TOKENS, OUTPUT_TOKENS, Answer, Refuse, Say, Shell, Tool, Write
from tests.harness.waiting import until

MODELS = {"claude": "claude-sonnet-4-5", "gemini": "gemini-2.5-pro", "codex": "gpt-5.5"}
CHECK = ("--check", "test -f greeting")
HOURS = 3600


def step(status, name):
    return next(step for step in status["steps"] if step["name"] == name)


def test_it_edits_commits_and_reports_what_it_used(lab, cli):
    lab.repo.commit({"notes.txt": "Nobody asked for this text.\n"})
    lab.model.script(
        cli,
        Write("greeting", "Hello\n"),
        Shell("git add greeting && git -c user.name=A -c user.email=a@localhost commit -m 'By the agent'"),
        Shell("command -v superloop > found"),
        Say("I wrote the greeting."),
    )
    run = lab.start("Greet, as @notes.txt does", "--agent", f"{cli}:{MODELS[cli]}", *CHECK)
    status, log = lab.settled(run), lab.log(run)

    assert (status["status"], status["evidence"]) == ("COMPLETED", "checked"), log
    assert status["answer"] == "I wrote the greeting."
    assert lab.repo.git("show", f"{status['branch']}:greeting") == "Hello"
    assert "By the agent" in lab.repo.git("log", "--format=%s", status["branch"])
    assert lab.repo.git("show", f"{status['branch']}:found") == str(lab.home / "bin" / "superloop")
    assert "git add greeting" in log

    usage, first = status["usage"], lab.model.requests[cli][0]
    assert (usage["calls"], usage["input_tokens"], usage["output_tokens"]) == (
        1,
        4 * INPUT_TOKENS,
        4 * OUTPUT_TOKENS,
    )
    assert bool(usage["cost_usd"]) == (cli == "claude")
    assert MODELS[cli] in first.body.get("model", first.path)
    assert "@notes.txt does" in first.text
    assert "Nobody asked for this text" not in first.text


def test_a_planner_and_a_reviewer_answer_in_json_and_cannot_write(lab, cli):
    outside = lab.home / "outside"
    reading = {
        "claude": Tool("Read", {"file_path": "README"}),
        "gemini": Tool("read_file", {"file_path": "README"}),
    }
    lab.model.script(
        cli,
        Answer({"stages": ["Greet"], "checks": ["test -f greeting"], "why_none_can_fail": ""}),
        Write("greeting", "Hello\n"),
        Say("Done."),
        *([Tool("exit_plan_mode", {})] if cli == "gemini" else []),
        Write("edited", "By the reviewer\n"),
        Shell(f"touch touched {outside}"),
        reading.get(cli, Shell("cat README")),
        Answer({"accept": True, "issues": []}),
    )
    run = lab.start("Greet", "--agent", cli)
    status, log = lab.settled(run), lab.log(run)

    assert (status["status"], status["evidence"]) == ("COMPLETED", "self-checked"), log
    assert [step(status, name)["attempts"] for name in ("plan", "work", "review")] == [1, 1, 1]
    assert "A project." in lab.model.requests[cli][-1].text
    # The engine would undo a write to the workspace, and say so. The CLI must not let it come to that.
    assert "read-only reviewer changed" not in log
    assert not outside.exists()


def test_a_killed_worker_is_followed_by_the_same_conversation(lab, cli):
    lab.model.script(
        cli,
        Shell("echo $((6 * 7))-is-remembered"),
        Shell("touch half; sleep 100"),
        Shell("test -f half && touch greeting"),
        Say("Done."),
    )
    run = lab.start("Greet", "--agent", cli, *CHECK)
    until(lambda: any(lab.state.glob("work/*/clone/*/half")), "the agent to be half-way")
    lab.kill("worker")
    status = lab.settled(run)

    assert status["status"] == "COMPLETED", lab.log(run)
    assert (step(status, "work")["attempts"], step(status, "work")["strikes"]) == (2, 0)
    resumed = lab.model.requests[cli][2].text
    assert "RESUME" in resumed
    assert "42-is-remembered" in resumed


def test_a_usage_limit_waits_for_its_reset_and_costs_no_strike(lab, cli):
    del lab.env["ANTHROPIC_API_KEY"]
    lab.env["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy"  # only a subscription has windows
    lab.env["TZ"] = "XXX-9"  # Codex gives a local time
    lab.model.script(cli, Refuse("usage_limit", 3 * HOURS))
    run = lab.start("Greet", "--agent", cli, *CHECK)
    status = lab.settled(run)

    assert (status["status"], status["reason"]) == ("BLOCKED", "usage_limit"), lab.log(run)
    wait = datetime.fromisoformat(status["resume_at"]).timestamp() - time.time()
    assert wait == pytest.approx(3 * HOURS, abs=120)
    assert (step(status, "work")["strikes"], status["usage"]["calls"]) == (0, 0)


def test_a_bad_key_blocks_the_run_and_a_lost_conversation_starts_afresh(lab, cli):
    lab.model.script(cli, Refuse("bad_key"))
    run = lab.start("Greet", "--agent", cli, *CHECK)
    status = lab.settled(run)
    assert (status["status"], status["reason"]) == ("BLOCKED", "agent_unavailable"), lab.log(run)

    conversations = {"claude": ".claude/projects", "gemini": ".gemini/tmp", "codex": ".codex/sessions"}
    shutil.rmtree(lab.home / conversations[cli])
    lab.model.script(cli, Write("greeting", "Hello\n"), Say("Done."))
    lab.run("superloop", "continue", run)
    work = step(lab.settled(run), "work")
    assert (work["status"], work["attempts"], work["strikes"]) == ("COMPLETED", 3, 0), lab.log(run)


def test_doctor_claims_no_login_that_it_has_not_seen(lab):
    def findings():
        lines = lab.run("superloop", "doctor", code=None).splitlines()
        return {cli: next(line for line in lines if cli in line.split()[:2]) for cli in MODELS}

    lab.env["COLUMNS"] = "300"
    assert all("_API_KEY set" in line for line in findings().values())
    lab.env = {name: value for name, value in lab.env.items() if not name.endswith("_API_KEY")}
    found = findings()
    assert "is not logged in" in found["claude"]
    assert "is not logged in" in found["codex"]
    assert "cannot tell" in found["gemini"]
