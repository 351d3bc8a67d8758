"""Runs that take another's place: `retry` and `revise`; and `accept`."""

import json
import secrets
import shutil

from superloop import Client
from tests.harness.morning import ACCEPT, OBEY
from tests.harness.repo import Repo
from tests.harness.script import say


def test_a_name_means_the_newest_and_an_old_id_warns(morning, node, repo, script):
    name = f"fix-{secrets.token_hex(2)}"
    agent = script('grep -q "use v2" "$prompt" && echo v2 > f || echo v1 > f')
    first = node.run(repo, agent, check="test -f f", name=name)
    node.cli("retry", name, "--note", "use v2")
    second = morning.newest(first)
    old = node.cli("status", first.id, "--json")
    assert f"Run {second.id} has taken its place" in old.stderr
    assert [json.loads(old.stdout)[key] for key in ("successor", "delivery")] == [second.id, "superseded"]
    assert [node.status(second)[key] for key in ("name", "forerunner")] == [name, first.id]
    assert second.id in node.cli("retry", first.id, code=2).stderr
    node.cli("merge", name)
    assert repo.read("main", "f") == "v2"

    node.cli("clean", second.id, "--records")
    assert "no run" in node.cli("merge", name, code=2).stderr


def test_a_retry_that_changes_nothing_says_so(morning):
    first = morning.adding("a")
    shown = morning.cli("retry", first.id, "--note", "Do better").stdout
    second = morning.newest(first)
    assert "(checked, nothing new)" in shown
    assert f"nothing since run {first.id}" in shown
    assert "Nothing changed" in morning.node.status(second)["warnings"][0]
    assert morning.cli("diff", second.id, "--since-last").stdout == ""


def test_a_retry_is_refused_when_its_target_or_a_need_is_gone(morning, repo):
    a, b = morning.batch(
        {"name": "a", "goal": "touch a", "check": "test -f a"},
        {"name": "b", "goal": "touch b", "check": "test -f b", "needs": "a"},
    )
    morning.cli("clean", a.id, "--records")
    assert "cleaned away" in morning.cli("retry", b.id, code=2).stderr
    shutil.rmtree(repo)
    assert "cannot be read" in morning.cli("retry", b.id, code=2).stderr
    assert morning.newest(b).id == b.id


def test_a_revision_builds_on_the_branch_and_needs_the_reviewer(morning, node, repo, script):
    refuse = say({"accept": False, "issues": ["The second line is missing"]})
    agent = script(OBEY, reviewer=f"marked seen && {ACCEPT} || {{ mark seen; {refuse}; }}")
    first = node.run(repo, agent, goal="echo one > a", check="test -f a")
    repo.git("checkout", "--quiet", first.work.branch)
    repo.commit({"by-hand": "kept\n"})
    repo.git("checkout", "--quiet", "main")

    node.cli("revise", first.id, "echo two >> b", "--check", "test -f b")
    second = morning.newest(first)
    assert (second.result.evidence, second.settings.check) == ("checked", ["test -f a", "test -f b"])
    assert repo.files(second.work.branch) == {"README", "a", "b", "by-hand"}
    _, work, review, again, _ = agent.calls()
    assert "+one" in work.prompt
    assert "echo two" in review.prompt
    assert "second line" in again.prompt
    assert node.cli("diff", second.id, "--since-last").stdout.count("+++ b/") == 1
    assert node.cli("diff", second.id).stdout.count("+++ b/") == 3
    summary = node.cli("summary", second.id).stdout
    assert "`a` (added)" in summary
    assert "echo two" in summary
    assert "5 agent calls" in summary


def test_a_revision_keeps_the_old_checks_and_can_be_tried_again(morning, node):
    first = morning.adding("a")
    morning.cli("revise", first.id, "rm a", code=3)
    failed = node.cancel(morning.newest(first))
    client = Client(node.home.path)
    third = client.wait(client.revise(first.id, "touch b"))
    assert (third.evidence, third.forerunner, third.delivery) == ("checked", first.id, "ready")
    assert node.get(failed).successor == third.id


def test_a_revision_of_merged_work_starts_from_the_base_as_it_is_now(morning, repo):
    first = morning.adding("a")
    morning.cli("merge", first.id, "--squash")
    morning.cli("clean", first.id, "--merged")
    morning.cli("revise", first.id, "echo better > a")
    second = morning.newest(first)
    assert (second.work.base, second.result.evidence) == (morning.main, "reviewed")
    morning.cli("merge", second.id)
    assert repo.read("main", "a") == "better"


def test_a_revision_of_another_workflow_may_overrule_a_proposed_check(morning, node, repo, script):
    plan = say({"stages": [], "checks": ["grep -q v1 f", "test -f f"], "why_none_can_fail": ""})
    agent = script(OBEY, planner=plan, reviewer=ACCEPT)
    first = node.run(repo, agent, goal="echo v1 > f")
    node.cli("revise", first.id, "echo v2 > f")
    assert "grep -q v1 f" in agent.calls()[-1].prompt
    assert morning.newest(first).proposed_checks == ["test -f f"]
    assert "`grep -q v1 f` passed before" in node.cli("merge", morning.newest(first).id).stdout


def test_accept_completes_a_blocked_run_and_frees_those_that_need_it(morning, node, repo):
    a, b = morning.batch(
        {"name": "a", "goal": "touch a", "check": ["false", "test ! -f poison"], "revive-after": []},
        {"name": "b", "goal": "touch b", "check": "test -f b", "needs": "a"},
    )
    assert f"status {a.id}" in node.cli("status", b.id).stdout
    assert "nothing to accept" in node.cli("accept", b.id, code=2).stderr
    assert "COMPLETED (accepted)" in node.cli("accept", a.id).stdout
    node.when(b, lambda now: now.status == "COMPLETED")
    assert "Evidence: accepted" in repo.git("log", "-1", node.get(a).work.branch)

    repo.commit({"poison": ""})
    assert "fails its checks" in node.cli("merge", a.id, code=1).stderr
    repo.git("reset", "--hard", "HEAD~")
    repo.commit({"other": ""})
    node.cli("update", a.id)
    updated = morning.newest(a)
    assert (updated.result.evidence, morning.steps_called(updated)) == ("accepted", [])
    node.cli("merge", updated.id)


def test_accept_makes_an_ended_run_mergeable(morning, node, repo):
    run = node.cancel(morning.run("touch a", "false"))
    assert morning.delivery(run) is None
    node.cli("merge", run.id, code=2)
    node.cli("accept", run.id)
    status = node.status(run)
    assert [status[key] for key in ("status", "evidence", "delivery")] == ["CANCELLED", "accepted", "ready"]
    assert "as it did when it was accepted" in node.cli("merge", run.id).stderr
    assert "a" in repo.files("main")
    assert "`false` is not run" in node.cli("revise", run.id, "touch b").stdout


def test_accept_refuses_a_working_run_and_work_that_is_left_in_a_stash(node, repo, script):
    agent = script("touch a; hang")
    run = node.start(repo, agent, check="false")
    agent.reached()
    assert "pause" in node.cli("accept", run.id, code=2).stderr
    node.cli("pause", run.id)
    (run.placement.workspace / "a").write_text("Edited since.")
    Repo.at(run.placement.workspace).git("stash")
    (run.placement.workspace / "a").write_text("Edited again.")
    assert "not committed" in node.cli("accept", run.id, code=2).stderr
