"""No command destroys the last copy of anyone's work, and work that has passed can be merged."""

import shutil

import pytest

from tests.harness.family import ACCEPT, children_of, planning, start_plan
from tests.harness.repo import Repo
from tests.harness.script import say
from tests.harness.waiting import until
from tests.stack.test_merge_queue import entry
from tests.stack.test_one_verdict import PYTEST


@pytest.mark.parametrize("files", [1, 2500])
def test_a_file_in_a_folder_that_setup_made_is_delivered(idle, repo, script, files):
    setup = f"mkdir -p migrations; cd migrations; seq {files} | xargs touch .keep"
    run = idle.complete(repo, script("touch a migrations/001.sql"), check="test -f a", setup=setup)
    assert (repo.files(run.work.branch), run.work.left_out) == ({"README", "a", "migrations/001.sql"}, [])


def test_an_edit_to_a_file_that_setup_made_is_named(idle, repo, script):
    run = idle.complete(repo, script("touch a; echo 2 > made"), check="test -f a", setup="echo 1 > made")
    assert run.work.left_out == ["made"]


@pytest.fixture
def blocked(idle, repo, script):
    """A run that has struck out, and its workspace, in which a person has committed `b` and written `c`."""
    run = idle.complete(repo, script("touch a"), check="test -f b", revive_after=[])
    workspace = Repo.at(run.placement.workspace)
    workspace.commit({"b": "By hand.\n"})
    workspace.write({"c": "Not committed.\n"})
    return run


@pytest.mark.parametrize("verb", ["cancel", "accept", "continue"])
def test_what_a_person_did_in_the_workspace_is_a_part_of_the_work(idle, repo, blocked, verb):
    if verb == "continue":
        idle.resume(blocked)
    else:
        idle.cli(verb, blocked.id)
    branch = idle.get(blocked).work.branch
    assert repo.files(branch) == {"README", "a", "b", "c"}
    assert "User" in repo.git("log", "--format=%an", f"main..{branch}")


@pytest.fixture
def gated(idle, repo, script):
    """A run whose gate has passed, and which has no call left for its review."""
    agent = script(
        executor="touch a",
        worker="rm bad",
        reviewer="""echo '{"score": 9, "accept": true, "issues": [], "suggestions": []}'""",
    )
    run = idle.complete(repo, agent, workflow="review", check="test -f a -a ! -f bad", max_calls=1)
    assert run.reason == "budget_spent"
    return run


@pytest.mark.parametrize("bad", [False, True])
def test_an_edit_after_the_gate_is_kept_and_gated(idle, repo, gated, bad):
    Repo.at(gated.placement.workspace).write({"b": ""} | ({"bad": ""} if bad else {}))
    run = idle.resume(gated, max_calls=9)
    assert (run.result.evidence, repo.files(run.work.branch)) == ("checked", {"README", "a", "b"})
    assert run.result.gate.commit == run.work.commit


def test_a_second_edit_is_gated_too(idle, repo, gated):
    workspace = Repo.at(gated.placement.workspace)
    workspace.write({"bad": ""})
    assert idle.resume(gated, max_calls=3).reason == "budget_spent"
    workspace.write({"c": ""})
    assert repo.files(idle.resume(gated, max_calls=9).work.branch) == {"README", "a", "c"}


@pytest.mark.parametrize("where", ["main", "--detach HEAD~"])
def test_a_look_at_another_commit_is_no_edit(idle, repo, script, where):
    run = idle.complete(repo, script("touch a"), check="test -f b", revive_after=[])
    Repo.at(run.placement.workspace).git("checkout", "--quiet", *where.split())
    assert "git switch" in idle.resume(run).detail
    assert "a" in repo.files(idle.cancel(run).work.branch)


def test_a_persons_unfinished_work_stops_the_run_and_is_not_undone(idle, repo, gated):
    workspace = Repo.at(gated.placement.workspace)
    workspace.commit({"b": ""})
    workspace.write({"a": "Stashed.\n"})
    workspace.git("stash")
    assert "git stash" in idle.resume(gated, max_calls=9).detail
    workspace.git("stash", "pop")
    run = idle.resume(gated)
    assert (repo.read(run.work.branch, "a"), "b" in repo.files(run.work.branch)) == ("Stashed.", True)


def test_an_edit_before_the_setup_has_worked_is_kept_without_its_litter(idle, repo, script):
    run = idle.complete(repo, script("touch a"), check="test -f a", setup="touch litter; test -f b")
    Repo.at(run.placement.workspace).write({"b": ""})
    run = idle.resume(run, setup="true")
    assert repo.files(run.work.branch) == {"README", "a", "b"}


def test_a_cancelled_best_of_keeps_the_candidate_that_had_passed(node, repo, script):
    agent = script('if mkdir "$here/first"; then touch a; else touch half; hang; fi')
    run = node.start(repo, agent, check="test -f a", best_of=2)
    agent.reached()
    until(lambda: any(child.is_done for child in children_of(node, run).values()))
    assert f"merge {run.id}" in node.cli("cancel", run.id).stdout + node.cli("status", run.id).stdout
    other = next(child for child in children_of(node, run).values() if not child.is_done)
    assert f"Kept {other.id}: no branch of the target has its work" in node.cli("clean", run.id).stdout
    node.cli("merge", run.id)
    assert (repo.files("main"), node.get(run).result.evidence) == ({"README", "a"}, "checked")
    node.cli("clean", run.id, "--force")
    assert repo.git("for-each-ref", "refs/superloop") == ""


def test_a_kept_candidate_may_leave_a_red_suite_red(idle, repo, script):
    repo.commit({"test_x.py": "def test_green(): pass\ndef test_red(): assert 0\n"})
    plan = {"stages": ["Do it"], "checks": ["test -f a"], "why_none_can_fail": "", "test_commands": [PYTEST]}
    run = idle.complete(repo, script("touch a", planner=say(plan), reviewer=ACCEPT), best_of=2)
    assert idle.work_off(idle.engine.runs.get(run.children[0])).is_done
    idle.cancel(run)
    idle.cli("merge", run.id)
    assert "a" in repo.files("main")


def test_a_part_that_is_merged_alone_is_held_to_the_users_checks(idle, repo, script):
    agent = planning(script, "a", "b", worker="touch $part; rm README")
    run = idle.work_off(start_plan(idle, repo, agent, check="test -f README"))
    part = idle.work_off(children_of(idle, run)["a"])
    idle.cancel(run)
    assert f"breaks the checks of {run.id}" in idle.cli("merge", part.id, code=1).stderr


def test_a_part_that_had_passed_can_be_merged_once_its_plan_is_cancelled(node, repo, script):
    agent = planning(script, "a", "b", worker="test $part = a || hang; touch $part")
    run = start_plan(node, repo, agent, check="test -f b")
    agent.reached()
    passed = until(lambda: next((each for each in children_of(node, run).values() if each.is_done), None))
    node.cli("merge", passed.id, code=2)
    ended = node.cancel(run)
    assert ended.work.changed or f"superloop merge {passed.id}" in node.cli("status", run.id).stdout
    node.cli("clean", run.id)
    assert f"Merged superloop/{passed.id}" in node.cli("merge", passed.id).stdout
    assert repo.files("main") == {"README", "a"}


@pytest.mark.parametrize("verb", ["merge", "retry", "accept"])
def test_work_that_the_target_has_lost_is_kept_and_can_still_be_used(morning, node, repo, tmp_path, verb):
    fresh = repo.clone(tmp_path / "fresh")
    run = morning.run("touch a", "test -f a" if verb != "accept" else "false", revive_after=[])
    if verb == "accept":
        node.cancel(run)
    shutil.rmtree(repo.path)
    assert "cannot be told" in morning.cli("clean", run.id).stdout
    fresh.path.rename(repo.path)
    assert "no branch of the target has its work" in morning.cli("clean", run.id, "--records").stdout
    morning.cli(verb, run.id)
    assert "a" in repo.files(morning.newest(run).work.branch)


def test_left_out_files_are_kept_until_clean_is_forced_but_dependencies_are_not(idle, repo, script):
    repo.commit({".gitignore": "out/\n.coverage\n"})
    results = idle.complete(repo, script("touch a; mkdir out; echo 1 > out/results.csv"), check="test -f a")
    packages = idle.complete(
        repo, script("touch b; mkdir node_modules; touch node_modules/x .coverage"), check="test -f b"
    )
    shown = idle.cli("clean", "--records").stdout
    assert f"Kept {results.id}: it has files that were left out of its branch: out/" in shown
    assert (results.placement.workspace / "out/results.csv").exists()
    assert not packages.placement.workspace.exists()
    idle.cli("clean", "--force")
    assert not results.placement.workspace.exists()


def test_a_run_that_redis_has_lost_is_kept_if_its_branch_is_gone(idle, repo, script):
    run = idle.complete(repo, script("touch a"), check="test -f a")
    repo.git("branch", "-D", run.work.branch)
    idle.engine.redis.command("FLUSHALL")
    assert f"Kept {run.id}" in idle.cli("clean", "--records").stdout
    idle.cli("clean", "--records", "--force")
    assert not run.placement.workspace.exists()


@pytest.mark.parametrize("squash", [False, True])
@pytest.mark.parametrize("undo", ["revert --no-edit HEAD", "reset --hard HEAD~"])
def test_work_that_was_taken_out_comes_back_only_by_name(morning, repo, squash, undo):
    a, b, c = morning.batch(entry("a", "echo a >> README; touch a"), entry("b", needs="a"), entry("c"))
    morning.cli("merge", a.id, *["--squash"] * squash)
    repo.git(*undo.split())
    assert morning.delivery(a) == "reverted"
    morning.cli("clean", a.id, "--merged")
    assert a.work.branch in repo.branches()
    assert "only by name" in morning.cli("merge", "--batch", a.batch, "--update", code=1).stdout
    assert f"needs a ({a.id}), which was taken out" in morning.cli("merge", b.id, code=1).stderr
    assert repo.files("main") == {"README", "c"}

    morning.cli("merge", a.id, b.id)
    assert (repo.files("main"), repo.read("main", "README")) == ({"README", "a", "b", "c"}, "A project.\na")
    assert {*map(morning.delivery, (a, b, c))} == {"merged"}


@pytest.mark.parametrize("verb", ["revise", "update"])
def test_a_new_round_of_reverted_work_brings_all_of_it_back(morning, repo, verb):
    run = morning.run("touch a also", "test -f a")
    repo.git("merge", "--quiet", run.work.branch)
    repo.git("revert", "--no-edit", "HEAD")
    morning.cli(verb, run.id, *["touch b"] * (verb == "revise"))
    morning.cli("merge", morning.newest(run).id)
    assert repo.files("main") >= {"a", "also"}


@pytest.mark.parametrize("verb", ["merge", "result"])
def test_clean_waits_for_a_command_that_is_checking_the_run(morning, node, repo, tmp_path, verb):
    wait = f"if test -f {tmp_path}/armed; then touch {tmp_path}/at; "
    wait += f"until test -f {tmp_path}/go; do sleep 0.1; done; fi"
    run = morning.run("touch a", f"{wait}; test -f a")
    (tmp_path / "armed").touch()
    checking = node.spawn(verb, run.id)
    until((tmp_path / "at").exists)
    cleaning = node.spawn("clean", run.id, "--records")
    assert "Waiting for another command" in cleaning.stderr.readline()
    (tmp_path / "go").touch()
    for process in checking, cleaning:
        assert "Traceback" not in process.communicate()[1]
    assert (checking.returncode, cleaning.returncode, node.engine.runs.many([run.id])) == (0, 0, [])


@pytest.mark.parametrize("sandbox", [False, True])
def test_a_remote_is_asked_too(request, idle, repo, script, tmp_path, sandbox):
    if sandbox:
        request.getfixturevalue("bubblewrap")
    repo.git("clone", "--quiet", "--bare", repo, tmp_path / "remote.git")
    remote, agent = Repo.at(tmp_path / "remote.git"), script("touch a")
    confined = {"sandbox": sandbox, "sandbox_write": str(agent.folder)}
    run = idle.complete(f"file://{remote}", agent, check="test -f a", **confined)
    idle.cli("merge", run.id)
    remote.git("update-ref", "refs/heads/main", run.work.base)
    assert idle.status(run)["delivery"] == "reverted"
    remote.git("branch", "-D", run.work.branch)
    remote.git("gc", "--quiet", "--prune=now")
    assert "no branch of the target has its work" in idle.cli("clean", run.id).stdout
    idle.cli("merge", run.id)
    assert "a" in remote.files("main")
