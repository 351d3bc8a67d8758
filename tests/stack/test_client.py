"""The application layer, as `Client` and a server use it."""

import os
import signal

import pytest

from superloop import Client, Problem
from superloop.api import submitting
from superloop.api.session import Session
from superloop.config.caller import Caller
from superloop.engine.control import steering
from tests.harness.diagnose import CHECK, PROJECT, team
from tests.harness.script import say

DONE = "test -f done"


def test_every_verb_works_on_one_run(node, repo, script):
    client, agent = (
        Client(node.home.path),
        script('grep -q Finish "$prompt" || { touch half; hang; }; touch done'),
    )
    run = client.submit("Go", target=repo.path, adapter_command=str(agent), check=DONE)
    agent.reached()
    assert client.pause(run).reason == "paused"
    assert b"b/half" in client.diff(run)
    client.tell(run, "Use tabs")
    client.resume(run, max_calls=1, may_edit="tests")
    assert client.wait(run).reason == "budget_spent"
    assert node.get(run).settings.may_edit == ["tests"]
    assert client.cancel(run).status == "CANCELLED"

    again = client.wait(client.retry(run, note="Finish"))
    assert (again.evidence, "Use tabs" in agent.calls()[-1].prompt) == ("checked", True)
    assert b"2 files changed" in client.diff(again, stat=True)
    assert client.merge(again) == repo.git("rev-parse", "main") == again.commit


def test_a_question_is_answered(node, repo, script):
    repo.commit(PROJECT)
    client, options = Client(node.home.path), {"workflow": "diagnose", "check": CHECK}
    run = client.wait(
        client.submit("Why?", target=repo.path, adapter_command=str(team(script, {})), **options)
    )
    assert run.reason == "question"
    client.answer(run, "stop", note="Enough")
    assert client.wait(run).reason == "unsolved"


def test_errors_have_kinds(idle, repo, script):
    client, run = Client(idle.home.path), idle.start(repo, script(), check=DONE)
    mistakes = {
        "not_found": lambda: client.get("nothing"),
        "conflict": lambda: client.merge(run.id),
        "bad_input": lambda: client.resume(run.id, target="elsewhere"),
        "unreachable": lambda: Client(idle.home.path, f"unix://{repo}/no-socket").list(),
    }
    for kind, mistake in mistakes.items():
        with pytest.raises(Problem) as raised:
            mistake()
        assert raised.value.kind == kind


def test_every_front_end_masks_a_password_and_the_agent_gets_it(idle, repo, script):
    goal, agent = "Fetch https://me:s3cret@host/x?token=s3cret", script('touch done; grep Fetch "$prompt"')
    client, run = (
        Client(idle.home.path),
        idle.work_off(idle.start(repo, agent, goal, check=f"{DONE} # {goal}")),
    )
    with pytest.raises(Problem) as raised:
        client.get(goal)
    shown = [client.get(run.id), client.list(), raised.value, idle.status(run), idle.cli("status").stdout]
    assert all("https://***@host" in str(each) and "s3cret" not in str(each) for each in shown)
    assert client.get(run.id).goal == idle.status(run)["goal"]
    assert goal in agent.calls()[0].prompt


def test_a_run_gets_the_callers_folder_path_and_variables_and_not_the_servers(idle, repo, script):
    agent = script(name="only-the-callers")
    caller = Caller(
        repo.path.parent,
        {"PATH": os.path.relpath(agent.folder, repo.path.parent), "SUPERLOOP_MAX_CALLS": "3"},
    )
    options = {"target": repo.path.name, "adapter_command": agent.name, "runs_dir": "runs"}
    draft = submitting.draft(Session(idle.home, caller), "Go", options)
    assert (draft.start.target.location, draft.path, draft.max_calls) == (str(repo), str(agent.folder), 3)
    assert draft.settings.runs_dir == str(repo.path.parent / "runs")


def test_cancel_with_no_worker_publishes_the_work_but_never_in_the_callers_process(idle, repo, script):
    run = idle.start(repo, script("touch half"), check=DONE, max_calls=1)
    idle.work_off(run)
    cancelled = Client(idle.home.path).cancel(run.id)
    assert "half" in repo.files(cancelled.branch)
    (fence,) = (idle.home.work(run.id) / "fence").iterdir()
    assert int(fence.suffix[1:]) != os.getpid()


def test_a_queued_run_that_is_paused_keeps_its_place_and_its_deadline(idle, repo, script):
    run = idle.start(repo, script(), check=DONE, deadline="1h", priority=-3)
    assert Client(idle.home.path).pause(run.id).reason == "paused"
    steering.resume(idle.engine, idle.get(run), None, {})
    now = idle.get(run)
    assert (now.status, now.started_at, now.spending.deadline_at, now.lane) == (
        "PENDING",
        None,
        None,
        run.lane,
    )


def test_a_new_setup_keeps_the_steps_that_the_workflow_still_reaches_the_same_way(idle, repo, script):
    verdict = say({"score": 9, "issues": [], "suggestions": []})
    agent = script(executor="touch done", reviewer=verdict)
    run = idle.work_off(
        idle.start(repo, agent, workflow="review", check=[DONE, "ls dep || ls done"], max_calls=1)
    )
    steering.resume(idle.engine, run, None, {"setup": "touch dep", "max_calls": 9})
    assert idle.work_off(run).result.evidence == "checked"
    assert "baseline: it now ends otherwise" in idle.log(run)
    assert [call.role for call in agent.calls()] == ["executor", "reviewer"]


def test_a_stack_that_an_earlier_release_started_is_restarted(new_node, repo, script):
    node = new_node()
    node.cli("up", "--concurrency", 3)
    old = node.files.stack()
    os.kill(old.keeper, signal.SIGSTOP)  # or it would put its own format back
    node.files.record_stack(old.model_copy(update={"format": 1}))
    node.cli("start", "Go", "-d", repo, "--adapter-command", script("touch done"), "--check", DONE)
    assert (node.files.stack().keeper != old.keeper, node.files.stack().concurrency) == (True, 3)
