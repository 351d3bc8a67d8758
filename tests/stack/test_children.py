"""Child runs: their budget, their stops, their nodes and their crashes."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.family import ACCEPT, MAKE, children_of, part, planning, start_plan, statuses
from tests.harness.script import say
from tests.harness.waiting import is_alive, until

HANG_UNTIL_TOLD = f'marked go || {{ mark "$part"; sleep 600; }}; {MAKE}'
NESTING = """
from superloop.workflow import Workflow

def main(flow):
    flow.wait("wait", [flow.start("deeper", flow.goal, workflow=flow.settings.workflow)])
    return flow.fail("ended", "It has ended.")

WORKFLOW = Workflow(main, roles=[], reasons=["ended"])
"""


def both_at_work(node, repo, script, **options):
    agent = planning(script, "a", "b", worker=HANG_UNTIL_TOLD)
    run = start_plan(node, repo, agent, **options)
    agent.reached("a")
    agent.reached("b")
    return agent, run


def test_a_parent_holds_no_slot_and_its_children_are_shown_below_it(node, repo, script):
    agent, run = both_at_work(node, repo, script)  # on a node with two slots
    run = node.when(run, lambda now: now.reason == "children")
    a, b = run.children
    assert not run.needs_attention
    listed = [line.split()[:2] for line in node.cli("status").stdout.splitlines()]
    at = next(n for n, words in enumerate(listed) if words[:1] == [run.id])
    assert listed[at + 1 : at + 3] == [["└", a], ["└", b]]
    assert (node.status(run)["children"], node.status(children_of(node, run)["a"])["parent"]) == (
        [a, b],
        run.id,
    )
    assert not {a, b} & {each["id"] for each in json.loads(node.cli("status", "--json").stdout)}

    node.cli("cancel", run.id)
    assert (node.get(run).status, statuses(node, run)) == ("CANCELLED", {"a": "CANCELLED", "b": "CANCELLED"})
    assert not any(is_alive(call.pid) for call in agent.calls())
    assert repo.branches() == {"main"}


def test_children_pause_hear_a_note_and_go_on_with_their_parent(node, repo, script):
    agent, run = both_at_work(node, repo, script)
    node.cli("pause", run.id)
    assert {each.reason for each in [node.get(run), *children_of(node, run).values()]} == {"paused"}
    assert not any(is_alive(call.pid) for call in agent.calls())
    agent.mark("go")
    node.cli("tell", run.id, "Use tabs.")
    node.cli("continue", run.id)
    assert node.get(run).result.evidence == "checked"
    assert ["Use tabs." in call.prompt for call in agent.calls("worker")] == [False, False, True, True]


def test_children_spend_their_parents_calls_even_when_they_ask_at_once(node, repo, script):
    agent = planning(script, *"abcd")
    run = node.settled(start_plan(node, repo, agent, max_calls=3))
    assert (run.reason, run.usage.calls, len(agent.calls())) == ("budget_spent", 3, 3)
    assert f"continue {run.id} --max-calls" in node.cli("status", run.id).stdout
    node.cli("continue", run.id, "--max-calls", 6)
    assert (node.status(run)["usage"]["calls"], len(agent.calls())) == (6, 6)


def test_children_spend_their_parents_money(node, repo, script):
    priced = f'{MAKE}; {say({"answer": "Made.", "cost_usd": 0.6})} > "$SUPERLOOP_RESULT_FILE"'
    agent = planning(script, "a", part("b", "a"), part("c", "b"), worker=priced)
    run = node.settled(start_plan(node, repo, agent, max_cost=1))
    assert (run.reason, run.usage.cost_usd, len(agent.calls("worker"))) == ("budget_spent", 1.2, 2)
    assert "cost $1.80" in node.cli("continue", run.id, "--max-cost", 5).stdout


def test_a_childs_question_reaches_the_person_and_its_answer_moves_the_parent(node, repo, script):
    asks = f'attempt 1 && test $part = a && {{ echo "QUESTION: Tabs or spaces?"; exit; }}; {MAKE}'
    run = node.settled(start_plan(node, repo, planning(script, "a", "b", worker=asks), autonomous=True))
    child = children_of(node, run)["a"]
    assert (run.reason, child.reason) == ("child_blocked", "question")
    assert f"status {child.id}" in node.cli("status", run.id).stdout
    node.cli("answer", child.id, "1", "--note", "Tabs")
    assert node.when(run, lambda now: now.status.final).result.evidence == "checked"


def test_one_slot_finishes_candidates_that_have_parts_of_their_own(new_node, repo, script):
    node = new_node("concurrency = 1")
    node.serve("worker", "beat")
    agent = planning(
        script, "a", "b", reviewer=f'step "compare*" && {say({"why": "", "best": 2})} || {ACCEPT}'
    )
    run = node.settled(start_plan(node, repo, agent, best_of=2))
    assert (run.result.evidence, len(node.engine.runs.descendants(run))) == ("checked", 6), node.log(run)
    assert repo.branches() == {"main", run.work.branch}
    assert repo.files(run.work.branch) == {"README", "a", "b"}

    assert "refs/superloop/children" in repo.git("for-each-ref")
    assert node.cli("clean", run.id).stdout.count("Kept") <= 3  # the candidate that lost, and its parts
    node.cli("clean", run.id, "--force")
    assert "refs/superloop" not in repo.git("for-each-ref")
    assert [*(node.home.path / "work").iterdir()] == []


def test_children_that_start_children_for_ever_stop_at_the_limit(node, repo, script, tmp_path):
    (file := tmp_path / "nesting.py").write_text(NESTING)
    run = node.run(repo, script(), workflow=file)
    below = node.engine.runs.descendants(run)
    assert [each.reason for each in (run, *below)] == ["child_blocked"] * 3 + ["replay_failed"]
    assert "nesting.py, line 5" in below[-1].detail
    assert "3 generations" in below[-1].detail


def test_a_kill_in_every_step_makes_no_second_child_and_no_second_call(idle, repo, script, tmp_path):
    clash = f'if step "merge/*"; then echo both > shared; else echo $part > shared; {MAKE}; fi'
    agent = planning(script, "a", "b", part("c", "a", "b"), worker=clash)
    run = start_plan(idle, repo, agent)
    (kills := tmp_path / "kills").mkdir()
    command = [sys.executable, "-m", "tests.harness.dying", run.id, kills]
    subprocess.run(command, cwd=Path(__file__).parents[2], env=idle.env, check=True)
    run, killed = idle.get(run), {note.name for note in kills.iterdir()}
    assert {"part a", "part c", "stored part a", "merge b", "merge b resolve", "published"} <= killed
    assert run.result.evidence == "checked", idle.log(run)
    assert len([*idle.engine.runs.newest()]) == 4
    assert [call.role for call in agent.calls()] == ["planner", *["worker"] * 4, "reviewer"]
    assert repo.branches() == {"main", run.work.branch}


@pytest.fixture
def pair(new_pair):
    return new_pair("concurrency = 1")


def test_children_of_a_deleted_workflow_file_run_on_two_nodes_at_once(pair, repo, script, tmp_path):
    repo.git("clone", "--quiet", "--bare", ".", origin := tmp_path / "origin.git")
    (folder := tmp_path / "flows").mkdir()
    pair[0].cli("workflow", "new", folder / "own.py")
    meet = 'mark "in-$n"; await in-1; await in-2; touch done'
    agent = script(worker=meet, reviewer=f'step "compare*" && {say({"why": "", "best": 1})} || {ACCEPT}')
    run = pair[0].start(
        f"file://{origin}", agent, workflow=folder / "own.py", best_of=2, check="test -f done"
    )
    shutil.rmtree(folder)
    shutil.rmtree(pair[0].home.workflows)
    for node in pair:
        node.serve("worker", "beat")
    until(lambda: agent.marked("in-2"), "both candidates")
    run = pair[0].settled(run)
    assert run.result.evidence == "checked", pair[0].log(run)
    assert {call.env.partition("PWD=")[2].split("/home/")[0] for call in agent.calls("worker")} == {
        str(node.folder) for node in pair
    }
    heads = repo.git("ls-remote", "--heads", origin).split()[1::2]
    assert sorted(heads) == sorted(["refs/heads/main", f"refs/heads/{run.work.branch}"])


@pytest.mark.parametrize("sandbox", [True, False])
def test_children_have_their_parents_sandbox(bubblewrap, node, repo, script, tmp_path, sandbox):
    agent = planning(script, "a", "b", worker=f"touch {tmp_path}/escaped; {MAKE}")
    run = node.settled(start_plan(node, repo, agent, sandbox=sandbox, sandbox_write=[str(agent.folder)]))
    assert (run.result.evidence, (tmp_path / "escaped").exists()) == ("checked", not sandbox), node.log(run)


def test_a_waiting_parent_outlives_its_node(pair, repo, script, tmp_path):
    repo.git("clone", "--quiet", "--bare", ".", origin := tmp_path / "origin.git")
    agent = planning(script, "a", worker=HANG_UNTIL_TOLD)
    run = start_plan(pair[0], f"file://{origin}", agent)
    pair[0].serve("worker", "beat")
    agent.reached("a")
    pair[0].kill_everything()
    agent.mark("go")
    pair[1].serve("worker", "beat")
    assert pair[1].settled(run).result.evidence == "checked"
