"""Batches: order, needs, budgets, and the commands that take `--batch`."""

import json

import pytest

from superloop import Client, Problem
from tests.harness.waiting import until

# The goal is the name of the file to make.
MAKE = 'name=$(sed -n "/^## Goal/{n;n;p;q}" "$prompt"); echo "$name" >> "$here/order"'


@pytest.fixture
def submit(node, repo, tmp_path):
    def submit(agent, runs, *flags, code=0, **more):
        defaults = {"target": "app", "adapter-command": str(agent)}
        entries = [
            {"goal": name, "name": name, "check": f"test -f {name}", **own} for name, own in runs.items()
        ]
        (tmp_path / "batch.json").write_text(json.dumps({"defaults": defaults, "runs": entries, **more}))
        done = node.cli("submit", tmp_path / "batch.json", *flags, code=code)
        return (
            done.stderr
            if code == 2
            else dict(zip(runs, node.engine.runs.many(done.stdout.split()), strict=True))
        )

    return submit


def order(agent):
    return (agent.folder / "order").read_text().split()


def test_a_run_starts_from_the_merged_work_of_those_it_needs(node, repo, script, submit):
    runs = submit(script(f'{MAKE}; touch "$name"'), {"c": {"needs": ["a", "b"]}, "a": {}, "b": {}}, "--wait")
    assert repo.files(runs["c"].work.branch) == {"README", "a", "b", "c"}
    assert "+++ b/a" not in node.cli("diff", runs["c"].id).stdout
    listed = json.loads(node.cli("status", "--batch", runs["c"].batch, "--json").stdout)
    assert [(run["name"], run["evidence"]) for run in listed] == [(name, "checked") for name in "cab"]


def test_a_conflict_blocks_the_run_until_it_is_mended_on_the_branch(node, repo, script, submit):
    agent = script(f'{MAKE}; touch "$name"; echo "$name" > README')
    runs = submit(agent, {"a": {}, "b": {}, "c": {"needs": ["a", "b"]}}, "--wait", code=3)
    assert runs["c"].reason == "dependency_conflict"
    assert f"b ({runs['b'].id}) conflicts with a ({runs['a'].id}) in README" in runs["c"].detail
    repo.git("checkout", "--quiet", runs["b"].work.branch)
    repo.git("merge", "--quiet", "-X", "ours", runs["a"].work.branch)
    node.cli("continue", "--batch", runs["c"].batch)


def test_a_failed_dependency_blocks_all_that_follow_until_its_retry_completes(node, script, submit):
    agent = script(f'{MAKE}; marked mended || hang; touch "$name"')
    runs = submit(agent, {"a": {}, "b": {"needs": "a"}, "c": {"needs": "b"}})
    agent.reached()
    assert "has not finished yet" in submit(
        agent, {"a": {}, "b": {"needs": "a"}, "c": {"needs": "b"}}, code=2
    )
    node.cli("cancel", runs["a"].id)
    node.cli("wait", "--batch", runs["a"].batch, code=1)
    assert {node.get(runs[name]).reason for name in "bc"} == {"dependency_failed"}
    assert f"a ({runs['a'].id}), which is CANCELLED" in node.get(runs["c"]).detail
    assert "an unfinished run needs it" in node.cli("clean", runs["a"].id, "--records").stdout
    node.cli("cancel", runs["b"].id)
    agent.mark("mended")
    node.cli("retry", "--batch", runs["a"].batch)
    assert order(agent) == ["a", "a", "b", "c"]


def test_priority_decides_what_starts_and_started_runs_finish_first(node, repo, script, submit):
    hog, agent = (
        script("mark $SUPERLOOP_RUN; await go-$SUPERLOOP_RUN; touch done"),
        script(f'{MAKE}; touch "$name"'),
    )
    hogs = [node.start(repo, hog, check="test -f done") for _ in range(2)]
    until(lambda: len(hog.calls()) == 2)
    runs = submit(agent, {"late": {"priority": "low"}, "usual": {}, "soon": {"priority": 1}})
    urgent = node.start(repo, agent, "urgent", check="test -f urgent", priority=10)
    hog.mark(f"go-{hogs[0].id}")
    assert node.settled(runs["late"]).started_at > node.get(urgent).ended_at
    assert order(agent) == ["urgent", "soon", "usual", "late"]


def test_a_batchs_budget_holds_across_its_runs_and_can_be_raised(node, script, submit):
    agent = script(f'{MAKE}; touch "$name"')
    runs = submit(agent, {name: {} for name in "abc"}, "--wait", code=3, budget={"max-calls": 1})
    assert (sorted(run.reason or "" for run in runs.values()), len(agent.calls())) == (
        ["", *["budget_spent"] * 2],
        1,
    )
    node.cli("continue", "--batch", runs["a"].batch, "--max-calls", 2, code=3)
    assert len(agent.calls()) == 2
    node.cli("cancel", "--batch", runs["a"].batch)
    assert sorted(node.get(run).status for run in runs.values()) == ["CANCELLED", "COMPLETED", "COMPLETED"]


def test_one_bad_entry_queues_nothing(node, script, submit):
    before = len([*node.engine.runs.newest()])
    assert "(b): The target" in submit(script(), {"a": {}, "b": {"target": "gone"}}, code=2)
    assert len([*node.engine.runs.newest()]) == before


def test_the_client_submits_waits_lists_and_cancels(node, repo, script):
    client, agent = Client(node.home.path), script("marked go && touch done || hang")
    run = client.submit(
        "Go", target=repo.path, adapter_command=str(agent), check=["test -f done"], name="one"
    )
    agent.reached()
    with pytest.raises(TimeoutError):
        client.wait(run, timeout=0)
    assert client.cancel("one").status == client.get(run.id).status == "CANCELLED"
    agent.mark("go")
    done = client.wait(
        client.submit("Go", target=repo.path, adapter_command=str(agent), check="test -f done")
    )
    assert (done.evidence, done.usage.cost_usd, client.list(limit=1)) == ("checked", None, [done])
    with pytest.raises(Problem, match="Did you mean check"):
        client.submit("Go", chekc="true")
