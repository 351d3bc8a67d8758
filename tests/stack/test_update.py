"""Bringing finished work up to date with its base branch, without undoing anybody's commits."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from superloop.config.caller import Caller
from superloop.engine.submit.runs import submit
from superloop.engine.submit.successors import draft_update

FILES = {"value": "1\n", "tests/check.sh": "grep -qx 1 value\n", "list": "a\n"}
MOVED = {"value": "2\n", "tests/check.sh": "grep -qx 2 value\n", "list": "a\nmain\n"}
CHECK = "sh tests/check.sh && grep -q mine list"
BOTH = "printf 'a\\nmain\\nmine\\n' > list"


@pytest.fixture
def conflicting(morning, repo):
    repo.commit(FILES)
    run = morning.run("echo mine >> list", CHECK)
    repo.commit(MOVED)
    return run


@pytest.mark.parametrize(
    "merges",
    [
        f"git merge main; {BOTH}; git commit -qam Merge",
        f"git rebase main; {BOTH}; git add list; GIT_EDITOR=true git rebase --continue",
        f"git merge main; {BOTH}; touch junk; git add .; git commit -qm Merge; rm junk",
    ],
    ids=["merge", "rebase", "commits that are dropped"],
)
def test_an_agent_that_merges_the_base_is_not_blamed_for_it(morning, node, repo, script, merges):
    repo.commit(FILES)
    agent = script(f'if grep -q "resolve it" "$prompt"; then {merges}; else echo mine >> list; fi')
    first = node.run(repo, agent, check=CHECK)
    repo.commit(MOVED)
    node.cli("retry", first.id, "--note", "resolve it")
    second = morning.newest(first)
    assert (second.result.evidence, second.work.base, len(agent.calls())) == ("checked", morning.main, 2)
    assert node.status(second)["files"] == {"list": "changed"}
    node.cli("merge", second.id)
    assert (repo.read("main", "value"), repo.read("main", "list")) == ("2", "a\nmain\nmine")


def test_a_merge_that_drops_the_bases_change_is_seen(morning, node, repo, script):
    repo.commit(FILES)
    agent = script('grep -q resolve "$prompt" && git merge -s ours main || echo mine >> list')
    first = node.run(repo, agent, check=CHECK, revive_after=[])
    repo.commit(MOVED)
    node.cli("retry", first.id, "--note", "resolve it", code=3)
    assert "-grep -qx 2 value" in node.cli("diff", morning.newest(first).id).stdout


def test_a_clean_update_calls_no_agent_and_keeps_the_evidence(morning, repo):
    runs = morning.adding("a", audit=False), morning.run("touch b", "true", trust_checks=True)
    assert "has not moved" in morning.cli("update", runs[0].id).stderr
    repo.commit({"other": ""})
    morning.cli("update", *(run.id for run in runs))
    for old in runs:
        new = morning.newest(old)
        assert (new.result.evidence, new.spending.usage.calls) == (old.result.evidence, 0)
        assert (new.work.base, len(morning.node.status(new)["files"])) == (morning.main, 1)


def test_an_update_has_an_agent_resolve_conflicts_and_leaves_no_markers(morning, repo, conflicting):
    assert morning.delivery(conflicting) == "conflicts"
    morning.resolves_with(f"attempt 1 && echo Resolved. || {BOTH}")
    morning.cli("update", conflicting.id)
    new = morning.newest(conflicting)
    assert (new.result.evidence, morning.steps_called(new)) == ("checked", ["resolve", "resolve"])
    assert "markers are still in list" in morning.agent.calls()[-1].prompt
    assert "<<<<<<<" not in repo.git("log", "-p", "-m", new.work.branch)
    assert repo.git("rev-parse", f"{new.work.branch}^@").split() == [conflicting.work.commit, morning.main]
    assert "-<<<<<<<" in morning.cli("diff", new.id, "--since-last").stdout
    before = morning.main
    morning.cli("merge", new.id)
    assert repo.git("rev-parse", "main^1") == before
    assert (repo.read("main", "value"), repo.read("main", "list")) == ("2", "a\nmain\nmine")


def test_an_unfinished_update_is_never_accepted_or_built_on(morning, node, conflicting):
    morning.cli("update", conflicting.id, code=3)
    stuck = morning.newest(conflicting)
    assert "markers" in morning.cli("accept", stuck.id, code=2).stderr
    node.cancel(stuck)
    assert "markers" in morning.cli("accept", stuck.id, code=2).stderr
    morning.resolves_with("printf 'a\\nmine\\n' > list")
    assert "dropping main's change" in morning.cli("retry", stuck.id).stdout


def test_an_update_mends_a_check_that_the_merge_breaks(morning, repo):
    repo.commit({"lib": "x\n"})
    run = morning.run("echo 'cat lib' > use", "test -f use && sh use")
    repo.git("mv", "lib", "library")
    repo.commit({})
    morning.cli("merge", run.id, code=1)
    assert morning.delivery(run) == "conflicts"
    morning.resolves_with("echo 'cat library' > use")
    morning.cli("merge", run.id, "--update")
    assert repo.read("main", "use") == "cat library"
    assert "No such file" in morning.agent.calls("worker")[-1].prompt


@pytest.mark.parametrize("on_main", ["git rm -q list", "git mv list moved"])
def test_a_conflict_with_no_markers_reaches_the_agent(morning, repo, on_main):
    repo.commit({"list": "a\nb\nc\n"})
    run = morning.run("mv list mine; echo d >> mine", "test -f mine")
    repo.git(*on_main.split()[1:])
    repo.commit({})
    morning.cli("update", run.id)
    assert "CONFLICT" in morning.agent.calls()[1].prompt
    assert morning.steps_called(morning.newest(run)) == ["resolve", "review"]
    assert repo.read(morning.newest(run).work.branch, "mine") == "a\nb\nc\nd"


def test_a_commit_that_the_user_dropped_does_not_come_back(morning, repo):
    repo.commit({"secret": ""})
    run = morning.adding("a")
    repo.git("reset", "--hard", "HEAD~")
    assert "has dropped" in morning.cli("merge", run.id, code=1).stderr
    morning.cli("merge", run.id, "--update")
    assert repo.files("main") == {"README", "a"}
    assert "secret" not in repo.git("log", "--name-only", "main")


def test_commits_that_were_purged_from_the_history_do_not_come_back(morning, repo):
    start = morning.main
    repo.commit({"secret": ""})
    repo.git("rm", "secret")
    repo.commit({})
    run = morning.adding("a")
    repo.git("reset", "--hard", start)
    morning.cli("merge", run.id, "--update")
    assert repo.git("log", "--format=", "--name-only", "main").split() == ["a", "README"]


def test_an_agent_may_not_undo_the_rest_of_the_base(morning, repo, conflicting):
    repo.commit({"teammate": ""})
    morning.resolves_with(f"git restore --source=HEAD^1 --staged --worktree .; {BOTH}")
    assert "undone in teammate" in morning.cli("update", conflicting.id, code=3).stdout


def test_an_agent_may_rename_what_the_base_added(morning, repo):
    repo.commit({"a.js": "a\n"})
    run = morning.run("mv a.js a.ts", "! ls *.js")
    repo.commit({"b.js": "b\n"})
    morning.resolves_with("mv b.js b.ts")
    morning.cli("merge", run.id, "--update")
    assert repo.files("main") == {"README", "a.ts", "b.ts"}


def test_long_markers_in_a_file_with_an_odd_name_are_found(morning, repo):
    name = os.fsdecode(b"caf\xe9")
    repo.commit({".gitattributes": "* conflict-marker-size=32\n", name: "a\n"})
    run = morning.run("echo mine >> $(ls caf*)", "grep -q mine caf*")
    repo.commit({name: "a\nmain\n"})
    assert "markers are still in caf" in morning.cli("update", run.id, code=3).stdout


def test_a_file_that_git_set_aside_for_a_folder_is_not_delivered(morning, repo):
    run = morning.run("touch thing a", "test -f a")
    repo.commit({"thing/inner": ""})
    assert "set thing~HEAD aside" in morning.cli("update", run.id, code=3).stdout


def test_an_update_that_is_killed_at_every_step_delivers_one_branch(idle, repo, script, tmp_path):
    repo.commit(FILES)
    agent = script(f"step resolve && {BOTH} || echo mine >> list")
    first = idle.complete(repo, agent, check=CHECK, branch="fix/{slug}")
    main = repo.commit(MOVED)
    run = submit(idle.engine, draft_update(idle.engine, first, Caller.this_process()))
    (kills := tmp_path / "kills").mkdir()
    command = [sys.executable, "-m", "tests.harness.dying", run.id, kills]
    subprocess.run(command, cwd=Path(__file__).parents[2], env=idle.env, check=True)
    run = idle.get(run)
    assert {note.name for note in kills.iterdir()} == {*idle.journal(run), "published"}
    assert (run.result.evidence, len(agent.calls())) == ("checked", 2), idle.log(run)
    assert repo.branches() == {"main", "fix/do-the-work", f"fix/do-the-work-{run.id}"}
    assert repo.git("rev-parse", f"{run.work.branch}^@").split() == [first.work.commit, main]
