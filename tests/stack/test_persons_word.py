"""What a person has told a run, or has refused, takes effect before the run completes."""

import pytest

from superloop.engine.control import steering
from superloop.model.errors import WrongState
from tests.harness.family import ACCEPT, children_of, planning, start_plan
from tests.harness.waiting import until

NOTE = "Also make the file told."
OBEYS = f'grep -q "{NOTE}" "$prompt" && touch told'
SCORE = """echo '{"score": 9, "accept": true, "issues": [], "suggestions": []}'"""


@pytest.mark.parametrize("options", [{}, {"in_place": True}], ids=["clone", "in place"])
def test_a_note_during_the_last_call_gets_a_call_of_its_own(node, repo, script, options):
    agent = script(f"{OBEYS}; touch a; mark working; await told")
    run = node.start(repo, agent, check="test -f a", **options)
    agent.reached("working")
    node.cli("tell", run.id, NOTE)
    agent.mark("told")
    run = node.settled(run)
    assert (run.result.evidence, [call.step for call in agent.calls()]) == (
        "checked",
        ["work", "follow-up-1"],
    )
    assert "told" in node.status(run)["files"]


def test_a_note_that_only_the_reviewer_saw_reaches_a_writer_and_is_reviewed(node, repo, script):
    agent = script(f"{OBEYS}; touch a; mark working; await told", reviewer=SCORE)
    run = node.start(repo, agent, workflow="review", check="test -f a")
    agent.reached("working")
    node.cli("tell", run.id, NOTE)
    agent.mark("told")
    assert "told" in repo.files(node.settled(run).work.branch)
    assert [call.role for call in agent.calls()] == ["executor", "reviewer", "worker", "reviewer"]


def test_a_note_that_was_heard_costs_no_call_even_in_an_update(morning, node, repo):
    first = morning.adding("a")
    node.cli("retry", first.id, "--note", NOTE)
    repo.commit({"other": ""})
    node.cli("update", morning.newest(first).id)
    assert (morning.newest(first).result.evidence, len(morning.agent.calls())) == ("checked", 2)


def test_a_note_that_the_winning_candidate_missed_is_acted_on(node, repo, script):
    is_quick = 'step "follow-up*" || mkdir "$here/first"'
    agent = script(
        f"{OBEYS}; if {is_quick}; then touch a; else mark slow; await told; exit 1; fi", reviewer=ACCEPT
    )
    run = node.start(repo, agent, check="test -f a", best_of=2)
    agent.reached("slow")
    until(lambda: any(child.is_done for child in children_of(node, run).values()))
    node.cli("tell", run.id, NOTE)
    agent.mark("told")
    run = node.settled(run)
    assert (run.result.evidence, repo.files(run.work.branch)) == ("checked", {"README", "a", "told"})


def test_a_note_that_the_parts_of_a_plan_have_heard_costs_no_call(node, repo, script):
    agent = planning(script, "a")
    run = start_plan(node, repo, agent, autonomous=False)
    node.settled(run)
    node.cli("tell", run.id, NOTE)
    node.cli("answer", run.id, "1")
    assert (node.settled(run).status, len(agent.calls("worker"))) == ("COMPLETED", 1)


def test_a_note_is_refused_once_the_run_has_begun_to_complete(idle, repo, script):
    run = idle.start(repo, script("touch a"), check="test -f a")
    idle.work_off(run)
    with pytest.raises(WrongState, match="revise"):
        steering.tell(idle.engine, run, NOTE)  # `run` is as it was read before it ended
    assert idle.engine.runs.notes(run.id) == []


@pytest.mark.parametrize("options", [{}, {"protect": "check.sh"}], ids=["a test", "a protected file"])
@pytest.mark.parametrize("stubborn", [False, True])
def test_a_refused_edit_goes_even_if_the_check_then_passes_either_way(
    node, repo, script, tmp_path, options, stubborn
):
    repo.commit({"check.sh": f"test -f a -a -f {tmp_path}/service\n"})
    again = "true" if stubborn else "! marked refused"
    agent = script(f"touch a; if {again}; then echo true > check.sh; fi")
    run = node.run(repo, agent, check="sh check.sh", **options)
    assert run.reason == "guarded_files"
    (tmp_path / "service").touch()
    agent.mark("refused")
    node.cli("continue", run.id, "--note", "Leave check.sh alone.", "--detach")
    run = node.when(run, lambda now: len(agent.calls()) > 2 and (now.status.final or now.needs_attention))
    assert "Leave check.sh alone." in agent.calls()[2].prompt
    if stubborn:
        assert (run.reason, "refused that change" in run.detail) == ("guarded_files", True)
    else:
        assert repo.changed("main", run.work.branch) == {"a"}
