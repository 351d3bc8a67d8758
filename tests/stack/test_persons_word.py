"""What a person has told a run, or has refused, takes effect before the run completes."""

import pytest

from superloop.engine.control import steering
from superloop.engine.job.runner import run_job
from superloop.model.errors import WrongState
from tests.harness import diagnose
from tests.harness.family import ACCEPT, children_of, planning, start_plan
from tests.harness.repo import Repo
from tests.harness.waiting import until
from tests.stack.test_one_verdict import FIX, PROJECT, PYTEST, TESTS

NOTE = "Also make the file told."
OBEYS = f'grep -q "{NOTE}" "$prompt" && touch told'
WITH_TESTER = """
from superloop.workflow import Role, Workflow
DEV = Role("worker", "Do it.", str, writes=True)
TEST = Role("tester", "Write evidence.", str, writes=True, scope=lambda file: file.startswith("evidence/"))
def body(flow):
    flow.baseline("baseline", flow.settings.check)
    said = flow.agent("dev", DEV)
    flow.agent("test", TEST)
    flow.gate("gate", flow.settings.check)
    return flow.complete(said)
WORKFLOW = Workflow(body, roles=[DEV, TEST])
"""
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


@pytest.fixture
def loosened(idle, repo, script):
    """A run that is blocked on a loosened test. Its agent then fixes the code, and adds a test."""
    repo.commit(PROJECT)
    adds = "echo 'def test_four(): assert double(4) == 8' >> test_app.py"
    agent = script(f"if attempt 3; then {FIX}; {adds}; else sed -i 's/== 6/>= 6/' test_app.py; fi")
    return idle.complete(repo, agent, check=PYTEST)


def refuse(node, run):
    steering.resume(node.engine, node.get(run), "Do not loosen the test.", {})
    return node.work_off(run)


def test_a_refusal_bans_neither_new_tests_nor_the_edits_of_other_runs(idle, repo, script, loosened):
    other = idle.complete(
        repo, script("touch b; sed -i '1c from app import *' test_app.py"), check="test -f b"
    )
    assert refuse(idle, loosened).result.evidence == "checked"
    idle.cli("merge", loosened.id, other.id)
    assert "test_four" in repo.read("main", "test_app.py")


def test_a_refusal_does_not_overwrite_the_persons_own_edit(idle, repo, loosened):
    Repo.at(loosened.placement.workspace).write({"test_app.py": f"{TESTS}def test_mine(): pass\n"})
    assert "test_mine" in repo.read(refuse(idle, loosened).work.branch, "test_app.py")


def test_a_persons_fix_to_a_test_is_not_blamed_on_the_agent(idle, repo, script):
    repo.commit({"check.sh": "test -f typo\n"})
    run = idle.complete(repo, script("touch a"), check="sh check.sh", revive_after=[])
    Repo.at(run.placement.workspace).commit({"check.sh": "test -f a\n"})
    run = idle.resume(run)
    assert (run.status, run.result.changed_tests) == ("COMPLETED", ["check.sh"])
    idle.cli("merge", run.id)


@pytest.mark.parametrize("what", ["edit", "note"])
def test_a_follow_up_does_not_overrule_a_persons_acceptance(idle, repo, script, what):
    repo.commit(diagnose.PROJECT)
    plays = {
        "R01/diagnostic": diagnose.probed(outside_cause=True, fix="Retry, and count the retries."),
        "R01/repair": diagnose.mended("echo retries > app", test="grep -q retries app"),
        "follow-up-1": "touch told",
    }
    options = {"workflow": "diagnose", "topic": "bug", "autonomous": True, "check": diagnose.CHECK}
    run = idle.complete(repo, diagnose.team(script, plays), **options)
    steering.answer(idle.engine, run, "mitigate", None)
    run = idle.work_off(run)
    if what == "edit":
        Repo.at(run.placement.workspace).write({"told": ""})
    else:
        steering.tell(idle.engine, run, NOTE)
    for _ in range(1 if what == "edit" else 2):
        steering.answer(idle.engine, run, "accept", None)
        run = idle.work_off(run)
    assert (run.result.evidence, "told" in repo.files(run.work.branch)) == ("accepted", True)


def test_a_note_is_not_heard_by_a_role_that_may_not_change_the_work(idle, repo, script, tmp_path):
    (file := tmp_path / "flows/own.py").parent.mkdir()
    file.write_text(WITH_TESTER)
    run = idle.start(
        repo, script(f"touch a; role tester || {OBEYS}; true"), workflow=str(file), check="test -f a"
    )
    while "dev" not in idle.journal(run):
        run_job(idle.engine, run.id, idle.engine.runs.ticket(run.id), lambda: False)
    steering.tell(idle.engine, run, NOTE)
    assert "told" in repo.files(idle.work_off(run).work.branch)
