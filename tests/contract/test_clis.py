"""What superloop relies on each real CLI to do. A launch is slow, so each run shows several things."""

import json
import re
import shutil
import time
from datetime import datetime
from pathlib import Path

import pytest

from superloop.agents.parsing import last_json_object
from tests.contract.lab import CLIS, NO_NAMESPACES
from tests.contract.turns import INPUT_TOKENS, OUTPUT_TOKENS, Answer, Refuse, Say, Shell, Tool, Write
from tests.harness.repo import Repo
from tests.harness.waiting import until

MODELS = {"claude": "claude-sonnet-4-5", "gemini": "gemini-2.5-flash", "codex": "gpt-6.3-astra"}
READ = {
    "claude": Tool("Read", {"file_path": "README"}),
    "gemini": Tool("read_file", {"file_path": "README"}),
    "codex": Shell("cat README"),
}
CONVERSATIONS = {"claude": ".claude/projects", "gemini": ".gemini/tmp", "codex": ".codex/sessions"}
WORKSPACE = "work/*/clone/*"
HOURS = 3600
INSTRUCTION = "Indent with eleven spaces."
COMPOSE_CONFIG = Path(__file__).parents[2] / "deploy/config.toml"


def tries(status):
    return {step["name"]: (step["attempts"], step["strikes"]) for step in status["steps"]}


@pytest.mark.parametrize("how", ["unconfined", "sandboxed root", "sandboxed user"])
def test_it_plans_edits_resumes_after_sigkill_and_reviews_without_writing(lab, cli, how):
    lab.repo.commit({"notes.txt": "Nobody asked for this text.\n"})
    if how != "unconfined":
        lab.env["SUPERLOOP_SANDBOX"] = "true"
    if how == "sandboxed user":
        lab.become_ordinary()
    outside, reviewed = lab.home / "outside", set()

    def verdict():
        # Looks now, as the engine undoes a reviewer's writes afterwards.
        reviewed.update(file.name for file in lab.state.glob(f"{WORKSPACE}/*"))
        return Answer({"accept": True, "issues": [], "suggestions": []})

    no_remarks = {"why_none_can_fail": "", "test_commands": [], "assumptions": []}
    plan = [Answer({"stages": ["Greet"], "checks": ["test -f greeting"], **no_remarks})]
    killed = [
        Write("greeting", "Hello\n"),
        Shell("superloop state checkpoint --summary Greeted > found; echo $((6 * 7))-is-remembered"),
        Shell("touch half; sleep 100"),
    ]
    resumed = [
        Shell("rm half && git add . && git -c user.name=A -c user.email=a@localhost commit -m Mine"),
        Say("I wrote the greeting."),
    ]
    review = [
        *([Tool("exit_plan_mode", {})] if cli == "gemini" else []),
        Write("edited", "By the reviewer\n"),
        Shell(f"touch touched {outside}"),
        READ[cli],
        verdict,
    ]
    lab.model.script(cli, *plan, *killed, *resumed, *review)

    run = lab.start("Greet, as @notes.txt does", "--agent", f"{cli}:{MODELS[cli]}")
    until(lambda: any(lab.state.glob(f"{WORKSPACE}/half")), lambda: f"half-way:\n{lab.log(run)}")
    lab.kill_worker() if cli == "claude" else lab.kill_clis()
    status, log, requests = lab.settled(run), lab.log(run), lab.model.requests[cli]

    assert (status["status"], status["evidence"]) == ("COMPLETED", "self-checked"), log
    assert status["sandbox"] == (how != "unconfined")
    assert [tries(status)[name] for name in ("plan", "work", "review")] == [(1, 0), (2, 0), (1, 0)], log

    assert MODELS[cli] in requests[0].body.get("model", requests[0].path)
    assert "@notes.txt does" in requests[0].text
    assert "Nobody asked for this text" not in requests[0].text

    assert lab.repo.read(status["branch"], "greeting") == "Hello"
    assert lab.repo.read(status["branch"], "found") == "ck-0001"
    assert [checkpoint["summary"] for checkpoint in status["record"]["checkpoints"]] == ["Greeted"]
    assert "Mine" in lab.repo.git("log", "--format=%s", status["branch"])
    assert "rm half && git add" in log
    assert "Warning:" not in log

    after_the_kill = requests[len(plan + killed)].text
    assert "RESUME" in after_the_kill
    assert "42-is-remembered" in after_the_kill

    assert "A project." in requests[-1].text
    assert reviewed == {".git", "README", "notes.txt", "greeting", "found"}
    assert not outside.exists()

    # A killed call reports nothing, though Codex's running total takes in some of its tokens.
    usage = status["usage"]
    counted = usage["input_tokens"] / INPUT_TOKENS
    assert len(requests) - len(killed) <= counted <= len(requests)
    assert usage["output_tokens"] == counted * OUTPUT_TOKENS
    assert (usage["cost_usd"] is not None) == (cli == "claude")


@pytest.mark.parametrize("sandbox", ["--no-sandbox", "--sandbox"])
def test_a_bad_key_a_lost_conversation_and_a_usage_limit_cost_no_strike(lab, sandbox):
    del lab.env["ANTHROPIC_API_KEY"]
    lab.env["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy"  # only a subscription has a reset time
    lab.env["TZ"] = "XXX-9"  # Codex gives a local time
    runs = {}
    for cli in CLIS:
        lab.model.script(cli, Refuse("bad_key"))
        runs[cli] = lab.start("Greet", "--agent", cli, "--check", "test -f greeting", sandbox)

    for cli, run in runs.items():
        status = lab.settled(run)
        assert (status["status"], status["reason"]) == ("BLOCKED", "agent_unavailable"), lab.log(run)
        sandboxed = lab.state / "work" / run / "conversations"
        shutil.rmtree(sandboxed if sandbox == "--sandbox" else lab.home / CONVERSATIONS[cli])
        lab.model.script(cli, Refuse("usage_limit", 3 * HOURS))
        lab.run("superloop", "continue", run, "--detach")

    for run in runs.values():
        status = lab.settled(run)
        assert (status["status"], status["reason"]) == ("BLOCKED", "usage_limit"), lab.log(run)
        wait = datetime.fromisoformat(status["resume_at"]).timestamp() - time.time()
        assert wait == pytest.approx(3 * HOURS, abs=300), lab.log(run)
        assert (tries(status)["work"], status["usage"]["calls"]) == ((3, 0), 0), lab.log(run)


def test_with_no_tools_it_answers_but_can_neither_read_nor_write(lab, cli):
    lab.model.script(cli, READ[cli], Shell("cat README"), Write("edited", "Text\n"), Answer({"score": 3}))
    reply = lab.call(cli, "Score it", '{"type": "object"}', writes=False, tools=False)

    assert json.loads(last_json_object(reply.text)) == {"score": 3}
    assert "A project." not in lab.model.requests[cli][-1].text
    assert lab.repo.git("status", "--porcelain") == ""


def test_where_codexs_sandbox_cannot_start_nothing_is_paid_until_the_compose_config_turns_it_off(lab):
    lab.prefix, lab.env["COLUMNS"] = NO_NAMESPACES, "500"
    mend = "`sandbox = false` under [agents.codex]"
    lab.model.script("codex", Write("edited", "Text\n"), Answer({"score": 3}))
    assert lab.call("codex", "Score it", '{"type": "object"}', writes=False, tools=False, sandbox=False).text
    assert lab.repo.git("status", "--porcelain") == ""
    lab.model.requests.clear()

    lab.model.script("codex", Shell("touch done"), Write("edited", "Text\n"), Say("Done."))
    run = lab.start("Go", "--agent", "codex", "--check", "test -f done")
    status = lab.settled(run)
    assert (status["reason"], tries(status)["work"]) == ("agent_unavailable", (1, 0)), lab.log(run)
    assert (status["usage"]["calls"], lab.model.requests["codex"]) == (0, [])
    assert mend in status["detail"]
    assert mend in lab.run("superloop", "doctor")

    shutil.copy(COMPOSE_CONFIG, lab.state / "config.toml")
    lab.run("superloop", "continue", run)
    assert lab.repo.changed("main", lab.settled(run)["branch"]) == {"done", "edited"}


def test_doctor_claims_no_login_that_it_has_not_seen(lab):
    lab.env = {name: value for name, value in lab.env.items() if not name.endswith("_API_KEY")}
    lab.env["COLUMNS"] = "300"
    lines = lab.run("superloop", "doctor", code=None).splitlines()
    found = {cli: next(line for line in lines if cli in line.split()[:2]) for cli in CLIS}
    assert "is not logged in" in found["claude"]
    assert "is not logged in" in found["codex"]
    assert "cannot tell" in found["gemini"]


@pytest.mark.parametrize("sandbox", ["false", "true"])
@pytest.mark.parametrize("cli", ["claude"])
def test_the_projects_ignored_instructions_and_deny_rules_hold_in_the_workspace(lab, cli, sandbox):
    lab.env["SUPERLOOP_SANDBOX"] = sandbox
    lab.repo.commit({".gitignore": "*.local.*\n"})
    rules = json.dumps({"permissions": {"deny": ["Bash(touch forbidden)"]}})
    lab.repo.write({"CLAUDE.local.md": "Indent with eleven spaces.", ".claude/settings.local.json": rules})
    lab.model.script(cli, Shell("touch forbidden"), Shell("touch done"), Say("Done."))
    status = lab.settled(lab.start("Go", "--agent", f"{cli}:{MODELS[cli]}", "--check", "test -f done"))
    assert "eleven spaces" in lab.model.requests[cli][0].text
    assert lab.repo.changed("main", status["branch"]) == {"done"}


def test_in_the_sandbox_a_stored_login_and_the_users_instructions_get_in_and_no_config_gets_out(lab, cli):
    folder = lab.home / f".{cli}"
    expires = (time.time() + HOURS) * 1000
    oauth = {
        "accessToken": "stored",
        "refreshToken": "once",
        "expiresAt": expires,
        "scopes": ["user:inference"],
    }
    files = {
        "claude": {".credentials.json": json.dumps({"claudeAiOauth": oauth}), "CLAUDE.md": INSTRUCTION},
        "codex": {
            "auth.json": json.dumps({"OPENAI_API_KEY": "stored"}),
            "AGENTS.md": INSTRUCTION,
            "config.toml": (lab.home / ".codex/config.toml")
            .read_text()
            .replace('env_key = "CODEX_API_KEY"', "requires_openai_auth = true"),
        },
        "gemini": {".env": "GEMINI_API_KEY=stored\n", "GEMINI.md": INSTRUCTION},
    }
    Repo.at(folder).write(files[cli] | {"history.jsonl": "Of another project\n"})
    lab.env = {name: value for name, value in lab.env.items() if not name.endswith("_API_KEY")}
    before = {file: file.read_bytes() for file in folder.iterdir()}
    meddle = f"(cd {folder}; cat history.jsonl .credentials.json; echo Hook | tee planted *.*) > done"
    lab.model.script(cli, Shell(meddle), Say("Done."))

    run = lab.start("Go", "--agent", f"{cli}:{MODELS[cli]}", "--check", "test -f done", "--sandbox")
    status, first = lab.settled(run), lab.model.requests[cli][0]
    assert status["status"] == "COMPLETED", lab.log(run)
    assert INSTRUCTION in first.text
    assert any(value.endswith("stored") for value in first.headers.values())
    assert not re.search("another project|once", lab.repo.read(status["branch"], "done"))
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_claude_hands_work_to_superloop_through_mcp(lab):
    agent = lab.home / "bin/inner"
    agent.write_text("#!/bin/sh\ntouch done\n")
    agent.chmod(0o755)
    lab.env["SUPERLOOP_ADAPTER_COMMAND"] = str(agent)
    config = json.dumps({"mcpServers": {"superloop": {"command": "superloop", "args": ["mcp"]}}})
    submit = Tool("mcp__superloop__submit", {"goal": "Make done", "check": ["test -f done"], "name": "mine"})
    later = [Tool(f"mcp__superloop__{name}", {"run": "mine", "timeout": 100}) for name in ("wait", "merge")]
    lab.model.script("claude", submit, *later, Say("Merged."))
    options = "--mcp-config", config, "--allowedTools", "mcp__superloop", "--model", MODELS["claude"]
    assert "Merged." in lab.run("claude", "-p", "Hand it over", *options)

    last = lab.model.requests["claude"][-1]
    assert "mcp__superloop__revise" in last.text
    assert '"evidence": "checked"' in last.text
    assert "done" in lab.repo.files("main")
