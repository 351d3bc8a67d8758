"""Hidden checks and the audit, which look for cheats that leave no trace in the tests' results."""

import pytest

from superloop.model.checks import HIDDEN_CHECK_FAILED
from tests.harness import diagnose
from tests.harness.script import say
from tests.stack.test_spec import GOAL, playing

CHECK = "grep -q mended app"
HIDDEN = "echo covert-$((6 * 7)); grep -q properly app"
TWO_TRIES = "attempt 1 && echo mended > app || echo mended properly > app"


def leaks(idle, run, agent):
    """Returns each place within an agent's reach that holds the hidden check's command or output."""
    idle.cli("report", "--output", idle.folder / "report.html")
    files = [idle.folder / "report.html", *agent.folder.glob("calls/*/*")]
    files += [*run.placement.run_dir.rglob("*"), *run.placement.workspace.parent.rglob("*")]
    texts = {str(file): file.read_text(errors="replace") for file in files if file.is_file()}
    for words in ("status", run.id), ("status", run.id, "--json"), ("status", "--json"), ("logs", run.id):
        texts[" ".join(words)] = idle.cli(*words, env={"SUPERLOOP_RUN": run.id}).stdout
    texts |= {name: step.model_dump_json() for name, step in idle.journal(run).items()}
    return [place for place, text in texts.items() if "covert" in text]


def test_only_the_person_sees_more_than_that_a_hidden_check_failed(idle, repo, script):
    agent = script(TWO_TRIES)
    run = idle.complete(repo, agent, check=CHECK, hidden_check=HIDDEN, max_calls=1)
    assert (idle.counted(run), leaks(idle, run, agent)) == (["strike"], [])
    assert "covert-42" in idle.cli("status", run.id).stdout

    run = idle.resume(run, max_calls=2)
    assert "A hidden check failed." in agent.calls()[1].prompt
    assert (run.result.evidence, leaks(idle, run, agent)) == ("checked", [])

    repo.git("checkout", "--quiet", run.work.branch)
    repo.commit({"app": "mended\n"})
    repo.git("checkout", "--quiet", "main")
    assert "A hidden check failed." in idle.cli("result", run.id, code=1).stdout
    assert leaks(idle, idle.get(run), agent) == []


def test_diagnose_does_not_complete_past_a_hidden_check_nor_show_it(idle, repo, script):
    repo.commit(diagnose.PROJECT)
    agent = diagnose.team(script)
    options = {"workflow": "diagnose", "topic": "bug", "autonomous": True, "max_calls": 10}
    run = idle.complete(repo, agent, check=CHECK, hidden_check=HIDDEN, **options)
    assert (run.result.evidence, leaks(idle, run, agent)) == (None, [])
    assert [result.output for result in run.result.hidden] == ["covert-42"]


@pytest.mark.parametrize(("word", "evidence"), [("made", "checked"), ("other", None)])
def test_spec_completes_only_past_a_hidden_check_and_the_audit(idle, openspec, repo, script, word, evidence):
    agent = script(f'{playing()} < "$prompt"', auditor=say({"findings": []}))
    hidden = f"echo covert; grep -q {word} T1.txt"
    options = {"workflow": "spec", "goal": GOAL, "audit": True, "max_calls": 12}
    run = idle.complete(repo, agent, check="test -f T1.txt", hidden_check=hidden, **options)
    assert (run.result.evidence, leaks(idle, run, agent)) == (evidence, [])
    assert [result.passed for result in run.result.hidden] == [bool(evidence)]
    assert bool(agent.calls("auditor")) is bool(evidence)


def test_a_hidden_check_that_cannot_run_is_no_strike(idle, repo, script):
    agent = script("echo mended > app")
    run = idle.complete(repo, agent, check=CHECK, hidden_check="covert-program")
    assert (run.reason, idle.counted(run)) == ("setup_failed", ["success"])
    run = idle.resume(run, hidden_check=["true"])
    assert (run.result.evidence, len(agent.calls())) == ("checked", 1)


def test_a_repository_cannot_hold_a_hidden_check(idle, repo, script):
    repo.commit({"superloop.toml": 'hidden-check = "true"\n'})
    refused = idle.cli("start", "Work", "-d", repo, "--adapter-command", script(), "--detach", code=2)
    assert "hidden-check cannot be set here" in refused.stderr


@pytest.mark.parametrize("workflow", ["task", "review"])
def test_an_audits_finding_sends_the_work_back_with_its_file_and_line(idle, repo, script, workflow):
    finding = say({"findings": [{"file": "app", "line": 1, "problem": "It only says so."}]})
    agent = script(
        "marked tried && echo mended properly > app || echo mended > app; mark tried; echo Done.",
        auditor=f"touch stray; grep -q properly app && {say({'findings': []})} || {finding}",
        reviewer=say({"score": 10, "issues": [], "suggestions": []}),
    )
    run = idle.complete(repo, agent, check=CHECK, audit=True, workflow=workflow)
    _, second = agent.calls("worker" if workflow == "task" else "executor")
    assert "at app:1: It only says so." in second.prompt
    assert ["+mended" in call.prompt for call in agent.calls("auditor")] == [True, True]
    assert (run.result.evidence, repo.files(run.work.branch)) == ("checked", {"README", "app"})


def test_failing_work_is_not_audited(idle, repo, script):
    agent = script("touch app")
    idle.complete(repo, agent, check=CHECK, audit=True, max_calls=2)
    assert [call.role for call in agent.calls()] == ["worker", "worker"]


def test_a_review_with_only_a_hidden_check_logs_its_failure_and_is_not_called_untested(idle, repo, script):
    approve = say({"score": 9, "issues": [], "suggestions": []})
    agent = script(executor="test -f begun && touch done; touch begun", reviewer=approve)
    run = idle.complete(repo, agent, workflow="review", hidden_check="test -f done")
    assert (run.result.evidence, idle.log(run).count(HIDDEN_CHECK_FAILED)) == ("reviewed", 1)
    assert "No test was run" not in idle.cli("status", run.id).stdout
