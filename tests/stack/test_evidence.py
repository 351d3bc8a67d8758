"""A run is complete only on evidence, and the evidence is of what is delivered."""

import json
import os
import subprocess
import sys

import pytest

from superloop.api.models import LIVE_KEYS
from tests.harness.repo import Repo
from tests.harness.script import say

DONE = "test -f done"
ACCEPT = say({"accept": True, "issues": []})


def plan(*checks, why=""):
    return say({"stages": ["Make it"], "checks": checks, "why_none_can_fail": why})


def test_a_failing_check_takes_one_call_and_leaves_only_a_branch(node, repo, script):
    repo.write({"draft": "uncommitted"})
    agent = script(
        "touch done; git branch mine; git push origin mine; git config user.name Agent; echo Did it."
    )
    done = node.cli("start", "Make done", "--adapter-command", agent, "--check", DONE, cwd=repo.path)
    run = next(node.engine.runs.newest())
    assert "uncommitted changes" in done.stderr
    for words in ("Did it.", "COMPLETED (checked)", "Changed:  done", f"superloop merge {run.id}"):
        assert words in done.stdout
    assert repo.branches() == {"main", f"superloop/{run.id}"}
    assert repo.files(run.work.branch) == {"README", "done"}
    assert repo.git("status", "--porcelain") == "?? draft"
    assert "Agent" not in (repo.path / ".git/config").read_text()

    shown = node.status(run)
    assert shown["commit"] == shown["gate"]["commit"] == repo.git("rev-parse", run.work.branch)
    assert shown["usage"] == {"calls": 1, "input_tokens": None, "output_tokens": None, "cost_usd": None}
    assert [step["name"] for step in shown["steps"]] == ["prepare", "baseline", "work", "gate"]
    assert json.loads((run.placement.run_dir / "state.json").read_text()) == {
        key: shown[key] for key in shown.keys() - LIVE_KEYS
    }
    assert json.loads((run.placement.run_dir / "logs/final-report.json").read_text())["status"] == "completed"
    assert len((run.placement.run_dir / "logs/agent-runs.jsonl").read_text().splitlines()) == 1
    assert "Status: COMPLETED" in (run.placement.run_dir / "CHECKPOINT.md").read_text()


@pytest.mark.parametrize("check", [[], ["true"]], ids=["no check", "green check"])
def test_without_a_failing_check_a_planner_proposes_one_and_a_reviewer_accepts(node, repo, script, check):
    agent = script(planner=plan(DONE), worker="attempt 1 && touch half || touch done", reviewer=ACCEPT)
    run = node.run(repo, agent, check=check)
    assert run.result.evidence == "self-checked"
    assert [call.role for call in agent.calls()] == ["planner", "worker", "worker", "reviewer"]
    assert "b/done" in agent.calls()[-1].prompt


def test_a_green_check_and_no_work_is_never_checked(node, repo, script):
    refuse = say({"accept": False, "issues": ["Nothing was done"]})
    agent = script(planner=plan(why="A refactor"), worker="echo Done.", reviewer=refuse)
    run = node.run(repo, agent, check="true")
    assert (run.reason, run.result.evidence) == ("three_strikes", None)
    assert "Nothing was done" in agent.calls("worker")[1].prompt

    trusted = node.run(repo, agent, check="true", trust_checks=True)
    assert (trusted.result.evidence, trusted.work.changed) == ("no-regression", False)
    assert "COMPLETED (no-regression, no change)" in node.cli("status").stdout


def test_a_bad_plan_is_a_strike_and_a_read_only_role_changes_nothing(node, repo, script):
    planner = f"touch done; attempt 1 && echo Prose. && exit; attempt 2 && {plan('true')} || {plan(why='No')}"
    agent = script(planner=planner, worker="touch other", reviewer=f"rm README; echo 'Fine:'; {ACCEPT}")
    run = node.run(repo, agent)
    assert (run.result.evidence, node.counted(run, "plan")) == ("reviewed", ["strike", "strike", "success"])
    assert "no JSON object" in agent.calls()[1].prompt
    assert repo.files(run.work.branch) == {"README", "other"}
    assert "the reviewer may not change README. That was undone" in node.log(run)


def test_a_check_whose_program_is_missing_blocks_before_any_agent_is_paid(node, repo, script):
    agent = script("touch done")
    run = node.run(repo, agent, check="./tool && " + DONE)
    assert (run.reason, agent.calls()) == ("setup_failed", [])
    node.cli("continue", run.id, "--setup", "echo 'exit 0' > tool; chmod +x tool")
    assert repo.files(node.get(run).work.branch) == {"README", "done"}


def test_copy_and_setup_supply_what_a_check_needs_and_are_never_committed(node, repo, script):
    repo.commit({".gitignore": ".env\ndeps/\n"})
    repo.write({".env": "TOKEN=1\n"})
    agent = script(
        "test -f deps/lib && touch done; git add -f .env; git -c user.name=a -c user.email=a@b commit -m x"
    )
    check = f"grep TOKEN .env && test -f deps/lib && {DONE}"
    run = node.run(repo, agent, check=check, copy=".env", setup="mkdir deps && touch deps/lib")
    assert run.result.evidence == "checked"
    assert repo.git("log", "--all", "--format=%H", "--", ".env") == ""


def test_work_that_depends_on_an_ignored_file_is_not_complete(node, repo, script):
    repo.commit({".gitignore": "*.local\n"})
    run = node.run(repo, script("touch app.local"), check="test -f app.local")
    assert run.reason == "three_strikes"
    assert "app.local" in run.detail
    assert "--setup" in run.detail


def test_work_in_a_nested_repository_is_not_complete(node, repo, script):
    run = node.run(repo, script("git init -q vendor; touch vendor/done"), check="test -f vendor/done")
    assert run.reason == "three_strikes"
    assert "nested repository cannot be delivered: vendor" in run.detail


@pytest.mark.parametrize(
    ("target", "evidence"),
    [
        ("$PWD/build/made", None),
        ("../../clone/app/build/made", None),
        ("$PWD/gone", None),
        ("../..", None),
        ("README", "checked"),
        ("/dev/null", "checked"),
    ],
)
def test_a_link_may_not_lead_back_into_the_workspace(idle, repo, script, target, evidence):
    repo.commit({".gitignore": "build/\n"})
    agent = script(f"mkdir -p build; touch build/made; ln -s {target} done")
    run = idle.complete(repo, agent, check="test -e done", max_calls=1)
    assert (run.result.evidence, "name the workspace's own path" in idle.log(run)) == (evidence, not evidence)


def test_a_script_that_holds_the_workspaces_path_is_warned_of(idle, repo, script):
    run = idle.complete(repo, script('echo "cat $PWD/README" > done'), check="sh done")
    assert run.work.warnings == [
        "These files hold the path of the run's workspace, which will not last: done."
    ]


def test_submodules_are_there_and_work_inside_one_is_neither_delivered_nor_deleted(node, repo, script):
    repo.git("submodule", "add", Repo(repo.path.with_name("lib"), {"value": "old"}), "lib")
    repo.commit({})
    assert (
        node.run(repo, script("cp lib/value done"), check="cmp done lib/value").result.evidence == "checked"
    )

    run = node.run(repo, script("echo new > lib/value"), check="grep new lib/value")
    assert (run.reason, "cannot be delivered: lib" in run.detail) == ("three_strikes", True)
    node.cli("cancel", run.id)
    assert f"Kept {run.id}" in node.cli("clean", run.id).stdout
    assert (run.placement.workspace / "lib/value").read_text() == "new\n"


def test_an_editable_install_neither_hides_the_work_nor_is_altered(node, repo, script, tmp_path, monkeypatch):
    repo.commit({"src/shop/__init__.py": "PRICE = 1\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    packages = next(tmp_path.glob("venv/lib/*/site-packages"))
    (packages / "shop.pth").write_text(f"{repo.path}/src\n")
    monkeypatch.setenv("PATH", f"{tmp_path}/venv/bin:{os.environ['PATH']}")
    install = """echo "$PWD/src" > "$(python -c 'import site; print(site.getsitepackages()[0])')/shop.pth" """
    agent, check = (
        script("echo 'PRICE = 2' > src/shop/__init__.py"),
        "python -c 'import shop; 1 / (shop.PRICE - 1)'",
    )
    assert node.run(repo, agent, check=check).result.evidence == "checked"
    assert node.run(repo, agent, check=check, setup=install).result.evidence == "checked"
    assert (packages / "shop.pth").read_text() == f"{repo.path}/src\n"
    assert "user's own virtual environment" in agent.calls()[0].prompt


def test_a_pass_on_a_retry_is_reported_as_flaky(node, repo, script):
    check = script("test -f done || exit 1; marked once && exit; mark once; exit 1")
    run = node.run(repo, script("touch done"), check=str(check), check_retries=1)
    assert (run.status, run.result.gate.results[0].flaky) == ("COMPLETED", True)


def test_a_failed_publish_blocks_and_continue_publishes(node, repo, script):
    run = node.run(repo, script(f"touch done; git -C {repo} branch superloop"), check=DONE)
    assert (run.status, run.reason, run.result.evidence) == ("BLOCKED", "publish_failed", None)
    repo.git("branch", "-D", "superloop")
    node.cli("continue", cwd=repo.path)
    assert node.get(run).spending.usage.calls == 1


def test_only_the_agent_gets_its_key_and_nobody_gets_other_secrets(node, repo, fake_claude, script):
    agent = fake_claude("touch done; " + say({"type": "result", "result": "Done."}))
    check = script(DONE)
    run = node.run(repo, check=str(check))
    (call,), checks = agent.calls(), [file.read_text() for file in check.folder.glob("calls/*/env")]
    assert "ANTHROPIC_API_KEY=dummy-key" in call.env
    assert not any("dummy-key" in env for env in checks)
    assert all(f"SUPERLOOP_RUN={run.id}" in env and "dummy-secret" not in env for env in [call.env, *checks])


def test_a_folder_inside_a_repository_and_a_url_are_targets_too(node, repo, script):
    repo.commit({"web/page": ""})
    inner = node.run(repo.path / "web", script("touch done"), check=DONE)
    assert "web/done" in repo.files(inner.work.branch)
    remote = node.run(f"file://{repo}", script("touch done"), check=DONE)
    assert "done" in repo.files(remote.work.branch)


def test_in_place_runs_take_turns_in_a_folder_without_git(node, tmp_path, script):
    (folder := tmp_path / "data").mkdir()
    slow, quick = script("mark hanging; await go; touch one"), script("touch two")
    first = node.start(folder, slow, check="test -f one", in_place=True)
    slow.reached()
    second = node.start(folder, quick, check="test -f two", in_place=True)
    node.when(second, lambda now: now.reason == "folder_busy")
    slow.mark("go")
    assert [node.settled(run).result.evidence for run in (first, second)] == ["checked"] * 2
    assert sorted(file.name for file in folder.iterdir()) == ["one", "two"]
    assert node.cli("diff", second.id, "--stat").stdout.split()[0] == "two"


def test_an_in_place_run_is_not_revived_in_a_folder_that_has_changed(node, tmp_path, script):
    (folder := tmp_path / "data").mkdir()
    agent = script("true")
    run = node.run(folder, agent, check=DONE, in_place=True, revive_after=3)
    (folder / "mine").touch()
    assert "mine" in node.when(run, lambda now: now.reason == "folder_changed").detail
    assert len(agent.calls()) == 3


def test_a_branch_that_is_in_the_way_is_named_and_never_overwritten(node, repo, script):
    agent = script("await go; touch done")
    run = node.start(repo, agent, check="test -f done")
    repo.git("branch", branch := f"superloop/{run.id}", theirs := repo.commit({"theirs": ""}))
    agent.mark("go")
    assert f"The target has another {branch}: rename it." in node.settled(run).detail
    assert "could not be put on a branch" in node.cli("cancel", run.id).stdout
    assert "start a new run without its work" in node.cli("status", run.id).stdout
    assert repo.git("rev-parse", branch) == theirs
