"""The commands that look at, steer and end a run."""

import json
import signal

from tests.harness.repo import Repo

DONE = "test -f done"


def test_a_run_is_followed_paused_continued_and_cleaned_by_name(node, repo, script):
    agent = script("attempt 1 && echo half > work && echo 'Thinking hard' && hang; touch done")
    following = node.spawn(
        "start", "Go", "-d", repo, "--adapter-command", agent, "--check", DONE, "--name", "mine"
    )
    shown = next(line for line in following.stderr if "Thinking hard" in line)
    assert "work · strikes 0/3 · 0 agent calls, cost unknown" in shown
    following.send_signal(signal.SIGINT)
    assert "It goes on" in following.communicate()[1]
    run = node.engine.runs.find("mine")
    assert "+half" in node.cli("diff", "mine").stdout
    node.cli("wait", "mine", "--timeout", "0.1", code=124)

    assert "BLOCKED (paused)" in node.cli("pause", run.id[:6]).stdout
    node.cli("wait", "mine", code=3)
    node.cli("continue", "--note", "Use tabs", "--detach", cwd=repo.path)
    assert "Completed. Evidence: checked" in node.cli("logs", "-f", "mine").stdout
    assert "Use tabs" in agent.calls()[1].prompt

    assert "Would remove" in node.cli("clean", "mine", "--dry-run").stdout
    assert run.placement.workspace.exists()
    node.cli("clean", "mine")
    assert not run.placement.workspace.exists()
    assert "+half" in node.cli("diff", "mine").stdout
    node.cli("clean", "mine", "--records")
    node.cli("status", "mine", code=2)
    assert node.engine.redis.command("KEYS", f"*{run.id}*") == []
    assert f"superloop/{run.id}" in repo.branches()


def test_cancel_keeps_the_work_and_retry_builds_on_it(node, repo, script):
    agent = script("test -f half || { touch half; hang; }; touch done")
    run = node.start(repo, agent, check=DONE)
    agent.reached()
    assert "CANCELLED" in node.cli("cancel", run.id).stdout
    node.cli("wait", run.id, code=1)
    node.cli("continue", run.id, code=2)
    again = node.settled(node.engine.runs.get(node.cli("retry", run.id, "--detach").stdout.strip()))
    assert (again.result.evidence, repo.files(again.work.branch)) == ("checked", {"README", "half", "done"})


def test_result_verifies_the_branch_as_it_is_now_and_keeps_the_status(node, repo, script):
    run = node.run(repo, script("touch done"), check=DONE)
    node.cli("result", run.id)
    repo.git("checkout", "--quiet", run.work.branch)
    repo.git("rm", "done")
    repo.commit({})
    node.cli("result", run.id, code=1)
    assert (node.get(run).status, node.get(run).result.verdict.passed) == ("COMPLETED", False)


def test_merge_changes_nothing_unless_the_merged_commit_is_clean_and_passes(node, repo, script):
    run, base = (
        node.run(repo, script("echo new > done"), check=f"{DONE} -a ! -f poison"),
        repo.git("rev-parse", "@"),
    )
    for files, why in ({"done": "other"}, "conflicts"), ({"poison": ""}, "fails its checks"):
        head = repo.commit(files)
        assert why in node.cli("merge", run.id, code=1).stderr
        assert (repo.git("rev-parse", "HEAD"), repo.git("status", "--porcelain")) == (head, "")
        repo.git("reset", "--hard", base)
    repo.write({"README": "Edited."})
    assert "uncommitted" in node.cli("merge", run.id, code=1).stderr
    repo.commit({})
    node.cli("merge", run.id)
    assert [(repo.path / name).read_text() for name in ("README", "done")] == ["Edited.", "new\n"]


def test_a_goal_and_an_agents_words_stay_text(node, repo, script):
    goal = "-x [red]$(touch pwned)[/red] {{ 7 * 7 }} \x1b[2J`id` 目标"
    agent = script("touch done; printf '\\033]0;title\\007\\033[31m[bold]hi https://me:s3cret@host/\\n'")
    options = "-d", repo, "--adapter-command", agent, "--check", DONE
    done = node.cli("start", "--goal-file", "-", "-v", *options, stdin=goal)
    run = next(node.engine.runs.newest())
    shown = done.stdout + done.stderr + node.cli("status").stdout + node.cli("logs", run.id).stdout
    assert goal in agent.calls()[0].prompt
    assert "[red]$(touch pwned)[/red]" in shown
    assert "[bold]hi" in shown
    assert "\x1b" not in shown
    assert "s3cret" not in shown
    assert repo.files(run.work.branch) == {"README", "done"}


def test_an_ambiguous_name_is_refused(node, repo, script):
    runs = [node.run(repo, script("touch done"), check=DONE, name="twin") for _ in range(2)]
    error = node.cli("status", "twin", code=2).stderr
    assert all(run.id in error for run in runs)
    assert [run["id"] for run in json.loads(node.cli("status", "--json", "--limit", 1).stdout)] == [
        runs[1].id
    ]


def test_clean_does_not_take_a_short_name_for_the_start_of_an_id(node, repo, script):
    run = node.run(repo, script("touch done"), check=DONE)
    node.cli("clean", run.id[:3], "--records", code=2)
    assert node.get(run).status == "COMPLETED"


def test_doctor_names_the_mend(node):
    report = node.cli("doctor", code=1).stdout
    states = {line.split()[1]: line.split()[0] for line in report.splitlines()}
    assert {states[subject] for subject in ("redis", "persistence", "worker", "watchdog", "git")} == {"ok"}
    assert states["claude"] == "problem"
    assert "npm install -g @anthropic-ai/claude-code" in report


def test_doctor_looks_for_the_program_of_a_named_agent(node):
    node.configure('agent = "own"\n[agents.own]\ncommand = "/no/such"\n[agents.other]\ncommand = "true"')
    states = {line.split()[1]: line.split()[0] for line in node.cli("doctor", code=1).stdout.splitlines()}
    assert [states[name] for name in ("own", "other", "claude")] == ["problem", "ok", "note"]


def test_the_demo_tells_its_story(new_node, tmp_path):
    done = new_node().cli("demo", "--json", "--keep", tmp_path / "shop")
    run, story = json.loads(done.stdout), done.stderr
    marks = ["is a script", "All done!", "strike 1", "killed the worker", "Watchdog", "resume prompt says"]
    assert sorted(marks, key=story.index) == marks
    assert run["evidence"] == "checked"
    assert "price * quantity" in Repo(tmp_path / "shop").read(run["branch"], "shop.py")
