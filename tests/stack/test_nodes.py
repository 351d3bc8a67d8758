"""Two homes, one Redis, one bare repository."""

import shutil
import signal

import pytest

from tests.harness.waiting import until

HALF_THEN_WHOLE = """
    if attempt 1; then echo "$PWD" > half; mark hanging; await thawed; echo late > half; exit; fi
    cp half whole
"""


@pytest.fixture
def pair(new_pair):
    return new_pair("snapshot-interval = 0.2")


@pytest.fixture
def origin(repo, tmp_path):
    repo.git("clone", "--quiet", "--bare", ".", tmp_path / "origin.git")
    repo.git("remote", "add", "origin", url := f"file://{tmp_path}/origin.git")
    return url


def half_done_on_the_first(pair, origin, agent):
    first, second = pair
    first.serve("worker")
    run = second.start(origin, agent, check="test -f whole")
    agent.reached()
    run = second.when(run, lambda now: now.placement.backup.commit != now.work.commit)
    assert run.placement.node == first.home.node
    return run


def test_a_dead_nodes_run_is_finished_from_its_snapshot_and_a_local_one_waits(pair, origin, repo, script):
    (first, second), agent = pair, script(HALF_THEN_WHOLE)
    run = half_done_on_the_first(pair, origin, agent)
    second.serve("worker", "beat")
    assert "+++ b/half" in second.cli("diff", run.id).stdout
    first.kill_everything()
    local = first.start(repo, script("touch whole"), check="test -f whole")
    shutil.rmtree(first.home.path)

    run = second.settled(run)
    assert (run.result.evidence, run.placement.node, second.counted(run)) == (
        "checked",
        second.home.node,
        ["interruption", "success"],
    )
    assert "differ from the start: half" in agent.calls()[1].prompt
    repo.git("fetch", "--quiet", "origin")
    assert repo.read(f"origin/{run.work.branch}", "whole").startswith(str(first.home.path))
    assert "refs/superloop" not in repo.git("ls-remote", "origin")
    shown = second.cli("status").stdout
    assert f"which has the files but no worker: {local.id}" in shown
    assert {"alive", "silent"} < {*shown.split()}


def test_a_frozen_node_overwrites_nothing_when_it_thaws(pair, origin, repo, script):
    (first, second), agent = pair, script(HALF_THEN_WHOLE)
    run = half_done_on_the_first(pair, origin, agent)
    second.serve("worker", "beat")
    first.serve("beat")  # its watchdog thaws too
    frozen = first.processes("service")
    for process in frozen:
        process.send_signal(signal.SIGSTOP)
    try:
        finished, refs = second.settled(run), repo.git("ls-remote", "--heads", "origin")
        agent.mark("thawed")
        until(lambda: not first.processes("run/"))
    finally:
        for process in frozen:
            process.send_signal(signal.SIGCONT)
    until(lambda: "taken over by another job" in first.home.log("worker").read_text())
    assert (finished.result.evidence, second.get(run)) == ("checked", finished)
    assert repo.git("ls-remote", "--heads", "origin") == refs


def test_a_node_takes_only_work_whose_agent_it_has(pair, origin, repo, script):
    (first, second), agent = pair, script("touch done")
    second.configure(f'[agents.own]\ncommand = "{agent}"')
    first.serve("worker", "beat")
    picky = second.start(origin, named="own", check="test -f done")
    assert second.run(origin, agent, check="test -f done").placement.node == first.home.node
    assert "No node that is alive has all of these agents: own" in first.cli("status").stdout
    second.serve("worker")
    assert second.settled(picky).placement.node == second.home.node

    local = first.start(repo, busy := script("touch draft; hang"), check="false")
    busy.reached()
    assert f"Its files are on node {first.home.node}" in second.cli("diff", local.id).stderr


def test_cancelling_a_dead_nodes_run_publishes_its_snapshot(pair, origin, repo, script):
    (first, second), agent = pair, script(HALF_THEN_WHOLE)
    run = half_done_on_the_first(pair, origin, agent)
    first.kill_everything()
    second.cli("cancel", run.id)
    second.serve("worker", "beat")  # only now, or it might finish the run first
    run = second.settled(run)
    repo.git("fetch", "--quiet", "origin", f"{run.work.branch}:kept")
    assert (run.status, repo.files("kept")) == ("CANCELLED", {"README", "half"})


def test_a_node_that_dies_as_it_finishes_leaves_the_next_what_it_needs(pair, origin, script, tmp_path):
    (first, second), agent = pair, script("touch done")
    hook = script("""
        test "$1" = committed && grep -q " 00* refs/superloop/" "$prompt" && ! marked hanging && hang
        true
    """)
    (tmp_path / "origin.git/hooks/reference-transaction").symlink_to(hook.path)
    first.serve("worker")
    run = second.start(origin, agent, check="test -f done", snapshot_interval=600)
    hook.reached()  # the backup has just been deleted
    first.kill_everything()
    second.serve("worker", "beat")
    run = second.settled(run)
    assert (run.result.evidence, run.placement.node, len(agent.calls())) == (
        "checked",
        second.home.node,
        1,
    ), second.log(run)


def test_a_run_that_moves_brings_no_stale_snapshot_and_leaves_no_orphan(pair, origin, repo, script):
    (first, second), agent = pair, script("touch draft; await saved; rm draft")
    check = script("marked begun || { mark begun; exit 0; }; marked hanging || hang")
    first.serve("worker")
    run = second.start(origin, agent, check=str(check), trust_checks=True)
    second.when(run, lambda now: now.placement.backup.commit != now.work.commit)
    agent.mark("saved")
    check.reached()
    orphans = first.processes("run/")
    doomed = first.processes("service")
    doomed += [process for process in orphans if any("supervisor" in word for word in process.cmdline())]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in doomed:
            process.send_signal(number)
    second.serve("worker", "beat")
    run = second.settled(run)
    repo.git("fetch", "--quiet", "origin")
    assert (run.status, repo.files(f"origin/{run.work.branch}")) == ("COMPLETED", {"README"})

    assert first.processes("run/"), "the check should have outlived its supervisor"
    first.serve("worker")
    until(lambda: not first.processes("run/"), "the first node to end what its dead job left")
