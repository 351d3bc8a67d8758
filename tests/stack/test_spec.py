"""`spec` on the real stack, with the real OpenSpec CLI."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from superloop.services import embedded
from tests.harness import spec_agent
from tests.harness.repo import Repo
from tests.harness.spec_agent import CHANGE, proof, task

GOAL = "Goal: add files. Constraints: keep README. Acceptance: the files are there."
GREETING = """# greeting Specification

## Purpose
Greets each user by name when the program starts, so they know who is signed in.

## Requirements

### Requirement: Greeting
The system SHALL greet the user.

#### Scenario: Start
- **WHEN** the program starts
- **THEN** it prints hello
"""
FIELDS = {
    "input-task.json": "task_id goal target run_policy task_summary",
    "logs/agent-runs.jsonl": """agent_run_id agent_id agent_type task_id parent_agent_run_id attempt
        input_summary output_summary status artifacts token_usage""",
    "logs/route-logs.jsonl": """timestamp_compact from_agent_type to_agent_type task_id routing_decision
        reason feedback_type counters failure_reason""",
    "logs/task-state.json": "task_id status failure_reason subtasks history",
    "logs/final-report.json": """task_id status failure_reason partial_completion completed_tasks
        unfinished_tasks workflow_artifacts prompt_intake_summary openspec_context_summary inspection_summary
        verification_summary result_summary token_usage_summary route_decisions runtime_context run_policy
        evaluation_gate state_machine""",
}


def playing(**play):
    return shlex.join([sys.executable, "-I", "-S", spec_agent.__file__, json.dumps(play)])


def read(run, name):
    text = (run.placement.run_dir / name).read_text()
    return [*map(json.loads, text.splitlines())] if name.endswith(".jsonl") else json.loads(text)


def markers(run):
    return [
        route["failure_reason"] for route in read(run, "logs/route-logs.jsonl") if route["failure_reason"]
    ]


def assert_has_the_logs(run):
    for name, fields in FIELDS.items():
        found = read(run, name)
        assert set(found[0] if isinstance(found, list) else found) >= set(fields.split()), name


def valid_specs(repo, branch):
    repo.git("checkout", "--quiet", branch)
    command = ["openspec", "validate", "--specs", "--strict", "--json", "--no-interactive"]
    env = {"PATH": os.environ["PATH"], "HOME": str(repo.path.parent), "OPENSPEC_TELEMETRY": "0"}
    done = subprocess.run(command, cwd=repo, env=env, capture_output=True, check=True)
    return {item["id"] for item in json.loads(done.stdout)["items"] if item["valid"]}


def test_a_project_with_openspec_gets_an_archived_change_despite_an_early_archive(
    node, openspec, repo, script
):
    repo.commit(
        {"openspec/config.yaml": "schema: spec-driven\n", "openspec/specs/greeting/spec.md": GREETING}
    )
    repo.commit({"tests/run.sh": "exit 1\n"})
    early = {
        "*/try-1/execute-dev": {"sh": "OPENSPEC_TELEMETRY=0 openspec archive add-files --yes"},
        "*/execute-dev": {"sh": "echo 'test -f T1.txt' > tests/run.sh"},
        "*/execute-test": {"answer": {"acceptance_results": [proof("sh tests/run.sh")]}},
    }
    refusal = {"*": {"answer": {"decision": "rework", "required_rework": ["Say more"]}}}
    agent = script(
        f'marked sour && exec {playing(twists=refusal)} < "$prompt"\n{playing(twists=early)} < "$prompt"'
    )
    goal = f"{GOAL} Target directory: {repo}"
    started = node.cli(
        "start",
        "-w",
        "spec",
        goal,
        "--adapter-command",
        agent,
        "--check",
        "test -f T1.txt",
        "--detach",
        env=openspec,
    )
    run = node.settled(node.engine.runs.find(started.stdout.strip()))

    assert (run.status, run.result.evidence) == ("COMPLETED", "checked"), node.log(run)
    assert "changed its own checks" in agent.calls("result-agent")[0].prompt
    assert markers(run) == ["CASE_ARCHIVE_BLOCKED_BY_RESULT"]
    assert "CASE_ARCHIVE_BLOCKED_BY_RESULT" in node.log(run)
    assert valid_specs(repo, run.work.branch) == {"greeting", "file-t1"}
    assert [folder.name[11:] for folder in repo.path.glob("openspec/changes/*/*")] == ["add-files"]

    assert_has_the_logs(run)
    report = read(run, "logs/final-report.json")
    assert report["openspec_context_summary"]["archived_as"].endswith("-add-files")
    assert report["result_summary"] == {"decision": "accept", "final_acceptance_score": 92}
    assert report["prompt_intake_summary"]["constraints"] == ["keep README"]
    artifacts = report["workflow_artifacts"]
    assert len({each["artifact_type"] for each in artifacts}) == 13  # all but a plan and an auxiliary one
    assert all(
        (run.placement.run_dir / each["path"]).exists() or (repo.path / each["path"]).exists()
        for each in artifacts
    )

    status = node.cli("status", run.id).stdout
    assert re.search(r"T1 +completed +2", status)
    assert re.search(
        r"AC-1 +the files are there +T1 +met +`sh tests/run.sh` passed, and failed before", status
    )

    assert "result-agent accepts" in node.cli("result", run.id, env=openspec).stdout
    agent.mark("sour")
    assert "Say more" in node.cli("result", run.id, env=openspec, code=1).stdout
    assert [call.role for call in agent.calls()[-3:]] == ["result-agent"] * 3
    after = node.get(run)
    assert (after.status, after.result.verdict.passed, after.spending.usage.calls) == (
        "COMPLETED",
        False,
        run.spending.usage.calls + 2,
    )


def test_a_failed_subtask_is_set_aside_and_the_independent_one_is_delivered(node, openspec, repo, script):
    half_done = {"subtask-1/*-dev": {"sh": "echo broken > README", "answer": {"status": "incomplete"}}}
    agent = script(f"""
        role evaluation && attempt 1 && exit 9
        role evaluation && attempt 2 && echo '{{"pass": true}}' && exit
        {playing(tasks=[task("T1"), task("T2", "T1"), task("T3")], twists=half_done)} < "$prompt"
    """)
    run = node.run(repo, agent, goal=GOAL, workflow="spec", iterations=1, max_calls=4)
    assert run.reason == "budget_spent", node.log(run)
    node.cli("continue", run.id, "--max-calls", 20, code=1)
    run = node.get(run)

    assert (run.status, run.reason) == ("FAILED", "failed_with_partial_completion"), node.log(run)
    assert markers(run)[:2] == ["CASE_AGENT_ADAPTER_FAILED", "CASE_INCOMPLETE_ROUTING_INPUT"]
    state = read(run, "logs/task-state.json")["subtasks"]
    assert [(each["task_id"], each["status"]) for each in state] == [
        ("T1", "failed"),
        ("T2", "skipped"),
        ("T3", "completed"),
    ]
    report = read(run, "logs/final-report.json")
    assert (report["partial_completion"], report["unfinished_tasks"]) == (True, ["T1", "T2"])

    assert {"T3.txt", f"{CHANGE}/tasks.md"} <= repo.files(run.work.branch)
    assert "T1" not in repo.git("diff", "main", run.work.branch)
    assert repo.read(run.work.branch, "README") == "A project."
    repo.git("apply", run.placement.run_dir / "artifacts/subtask-1/failed.patch")
    assert (repo.path / "README").read_text() == "broken\n"


def test_killed_at_every_step_it_ends_with_the_same_tree_and_repeats_no_call(
    node, new_node, openspec, tmp_path, script
):
    calm, harried = Repo(tmp_path / "calm"), Repo(tmp_path / "harried")
    agent, options = (
        script(f'{playing()} < "$prompt"'),
        {"goal": GOAL, "workflow": "spec", "check": "test -f T1.txt"},
    )
    reference = node.start(calm, playing(), **options)

    own, kills = new_node(), tmp_path / "kills"
    kills.mkdir()
    with embedded.using(own.home):  # Redis alone, so that no worker takes a job
        run = own.start(harried, agent, **options)
        command = [sys.executable, "-m", "tests.harness.dying", run.id, kills]
        subprocess.run(command, cwd=Path(__file__).parents[2], env=own.env, check=True)
        run, steps = own.get(run), own.journal(run)
        assert (run.status, run.result.evidence) == ("COMPLETED", "checked"), own.log(run)

    assert {note.name.replace(" ", "/") for note in kills.iterdir()} == {*steps, "published"}
    assert len(steps["closing-1/archive"].attempts) == 2
    assert [call.attempt for call in agent.calls()] == [1] * 6

    def tree(repo, branch):
        """The day may change between the two runs."""
        return re.sub(r"\d{4}-\d\d-\d\d|index .*", "", repo.git("diff", "main", branch))

    assert tree(harried, run.work.branch) == tree(calm, node.settled(reference).work.branch)
    assert valid_specs(harried, run.work.branch) == {"file-t1"}


def test_the_demo_catches_a_false_pass(node, openspec):
    run = json.loads(node.cli("demo", "-w", "spec", "--json", env=openspec).stdout)
    assert (run["status"], run["evidence"]) == ("COMPLETED", "checked")
    assert "subtask-2/try-2/execute-dev" in [step["name"] for step in run["steps"]]


def test_another_workflow_writes_the_same_logs(node, repo, script):
    assert_has_the_logs(node.run(repo, script("touch done"), check="test -f done"))
