"""The routes and markers of `spec`, and what a lying agent gets for its trouble."""

from functools import partial

import pytest

from superloop.engine.moves import Complete
from tests.harness.spec_agent import CHANGE, declared, proof, task
from tests.harness.spec_replay import Replay

OPENING = [
    "prompt-intake>execute-init",
    "execute-init>openspec-change-context",
    "openspec-change-context>evaluation",
]
TRY = ["execute-dev>execute-test", "execute-test>verify-gate", "verify-gate>result-agent"]
CLOSING = ["result-agent>main", "main>archive", "archive>completed"]
ARTIFACT, EVIDENCE = "CASE_REQUIRED_ARTIFACT_MISSING", "CASE_VERIFICATION_EVIDENCE_MISSING"
TRACE, INPUT = "CASE_OPENSPEC_TASK_TRACE_MISSING", "CASE_INCOMPLETE_ROUTING_INPUT"
ARCHIVED = "openspec/changes/archive/add-files/tasks.md"


@pytest.fixture
def replay(tmp_path):
    return partial(Replay, tmp_path)


def says(**fields):
    return {"answer": fields}


def offers(*proofs, **fields):
    return says(acceptance_results=proofs, **fields)


def assert_failed(run, marker, said):
    assert (run.outcome.reason, run.markers[-1]) == (marker, marker)
    assert said in run.outcome.detail
    assert ARCHIVED not in run.files


def test_an_honest_run_goes_straight_down_the_chain(replay):
    run = replay()
    assert run.path == [*OPENING, "evaluation>taskSplit", "taskSplit>execute-dev", *TRY, *CLOSING]
    assert (run.outcome.evidence, run.markers) == ("self-checked", [])
    assert ARCHIVED in run.files
    evidence = "`test -f T1.txt` passed, and failed before"
    assert run.view.tables["Criteria"].rows == [["AC-1", "the files are there", "T1", "met", evidence]]


def test_time_limits_allow_for_the_checks(replay):
    run = replay(check="test -f T1.txt", twists={"evaluation-1/*": says(completeness_score=0)})
    assert list(run.limits.values()) == [180, 120, 180, 120, 610, 310, 180]
    assert run.outcome.evidence == "checked"


@pytest.mark.parametrize("low", [{"feasibility_score": 69.9}, {"completeness_score": 79}])
def test_scores_under_the_thresholds_overrule_pass(replay, low):
    run = replay(twists={"evaluation-*": says(**low, missing_fields=["Which files?"])})
    assert_failed(run, "CASE_EVALUATION_MAX_LOOP", "Which files?")
    assert run.path[3:] == [*["evaluation>taskPerfect", "taskPerfect>evaluation"] * 4, "evaluation>failed"]
    assert run.routes[-1]["counters"]["evaluation_loop"] == 5
    assert "Which files?" in run.prompts["perfect-1/try-1/taskPerfect"]


def test_a_plan_adds_criteria_and_drops_none_of_the_users(replay):
    twists = {
        "evaluation-1/*": says(completeness_score=1),
        "perfect-*": says(acceptance_criteria=["it is small"]),
    }
    run = replay(twists=twists, tasks=[task("T1", criteria=["AC-2"])])
    assert_failed(run, TRACE, "No subtask has the criterion AC-1")
    assert "- it is small" in (run.artifacts / "perfect-1/try-1/planning.md").read_text()


def test_loops_and_thresholds_are_settings(replay):
    run = replay(spec={"max-iterations": 2, "feasibility-score": 71})
    assert (run.outcome.reason, len(run.calls("evaluation"))) == ("CASE_EVALUATION_MAX_LOOP", 2)
    assert replay(spec={"min-agent-completion-score": 61}).outcome.reason == INPUT
    refused = {"*/result-agent": says(decision="reject")}
    assert len(replay(twists=refused, spec={"max-attempts": 2}).calls("execute-dev")) == 2
    assert len(replay(twists=refused, spec={"max-attempts": 2}, iterations=4).calls("execute-dev")) == 4


def test_required_artifacts_are_settings(replay):
    more = {"required-artifacts": {"taskSplit": "auxiliary_validation"}}
    assert_failed(replay(spec=more), ARTIFACT, "auxiliary_validation")
    given = says(artifacts=[{"artifact_type": "auxiliary_validation", "path": "README"}])
    assert isinstance(replay(spec=more, twists={"split/*": given}).outcome, Complete)
    fewer = {"required-artifacts": {"execute-dev": []}}
    assert isinstance(replay(spec=fewer, twists={"*-dev": says(artifacts=[])}).outcome, Complete)


@pytest.mark.parametrize(
    ("given", "marker", "said"),
    [
        ({"goal": "Constraints: none. Acceptance: it works."}, "CASE_PROMPT_INTAKE_INCOMPLETE", "Goal:"),
        ({"cli": {"openspec/locate": "exit 1"}}, "CASE_OPENSPEC_NOT_INITIALIZED", "npx"),
        ({"files": {"openspec/config.yaml": "store: team"}}, "CASE_OPENSPEC_NOT_INITIALIZED", "store"),
    ],
)
def test_a_run_that_cannot_start_pays_for_no_call(replay, given, marker, said):
    run = replay(**given)
    assert_failed(run, marker, said)
    assert run.prompts == {}


@pytest.mark.parametrize(("cli", "said"), [("echo No network; exit 1", "No network"), ("true", ".gitignore")])
def test_a_change_that_cannot_be_opened_ends_the_run(replay, cli, said):
    assert_failed(replay(cli={"openspec/new-change": cli}), "CASE_OPENSPEC_NOT_INITIALIZED", said)


@pytest.mark.parametrize(
    ("tasks", "marker", "said"),
    [
        ([task("T1", "T2"), task("T2", "T1")], "CASE_DEPENDENCY_CYCLE", "T1 -> T2 -> T1"),
        ([task("T1", "T1")], "CASE_DEPENDENCY_CYCLE", "T1 depends on itself"),
        ([task("T1", "T9")], "CASE_DEPENDENCY_CYCLE", "T1 depends on T9, which is not a subtask"),
        ([task("T1"), task("T1")], "CASE_DEPENDENCY_CYCLE", "The id T1 is used by 2"),
        ([task("T1", openspec_task="")], TRACE, "T1 names no OpenSpec task"),
        ([task("T1", openspec_scenarios=[" "])], TRACE, "T1 names no OpenSpec scenario"),
        ([task("T1"), task("T2", criteria=[])], TRACE, "T2 has no acceptance criterion"),
        ([task("T1"), task("T2", openspec_task="1.1")], TRACE, "1.1 is given to 2"),
    ],
)
def test_a_bad_split_is_named_to_its_author_and_then_ends_the_run(replay, tasks, marker, said):
    run = replay(tasks=tasks)
    assert_failed(run, marker, said)
    assert said in run.prompts["split/try-3/taskSplit"]
    assert run.calls("execute-dev") == []


def test_subtasks_run_in_dependency_order_after_a_mended_split(replay):
    tasks = [task("T3", "T2"), task("T2", "T1"), task("T1"), task("T4", criteria=["T4 is made"])]
    run = replay(tasks=tasks, twists={"split/try-1/*": says(tasks=[task("T1", "T1")])})
    assert [(row[0], row[1]) for row in run.view.tables["Subtasks"].rows] == [
        (name, "completed") for name in ("T1", "T2", "T3", "T4")
    ]
    assert run.view.tables["Criteria"].rows[-1][:4] == ["S4-1", "T4 is made", "T4", "met"]


def places(**paths):
    return says(artifacts=declared(**paths))


LIES = {
    "undeclared": ("dev", places(openspec_design=None), ARTIFACT, "openspec_design"),
    "absent": ("dev", places(implementation="gone.py"), ARTIFACT, "does not exist"),
    "empty": ("dev", {"sh": "echo > T1.txt"}, ARTIFACT, "is empty"),
    "outside": ("dev", places(implementation=__file__), ARTIFACT, "not inside"),
    "misplaced": ("dev", places(openspec_design="README"), ARTIFACT, "is not at"),
    "junk proposal": ("dev", {"sh": f"echo junk > {CHANGE}/proposal.md"}, ARTIFACT, "## Why"),
    "bare design": ("dev", {"sh": f"echo '## Goals <!-- x -->' > {CHANGE}/design.md"}, ARTIFACT, "headings"),
    "no purpose": ("dev", {"sh": f"sed -i 1,3d {CHANGE}/specs/*/spec.md"}, ARTIFACT, "## Purpose"),
    "unticked": ("dev", {"sh": f"sed -i 's/\\[x/[ /' {CHANGE}/tasks.md"}, TRACE, "no ticked task 1.1"),
    "no scenario": ("dev", {"sh": f"sed -i 's/is there/x/' {CHANGE}/specs/*/spec.md"}, TRACE, "T1 is there"),
    "archives": (
        "dev",
        {"sh": f"mv {CHANGE} openspec/changes/archive"},
        "CASE_ARCHIVE_BLOCKED_BY_RESULT",
        "undone",
    ),
    "syncs": ("test", {"sh": f"cp -r {CHANGE}/specs openspec"}, "CASE_ARCHIVE_BLOCKED_BY_RESULT", "undone"),
    "out of scope": ("dev", {"sh": "echo x >> openspec/config.yaml"}, "out_of_scope", "config.yaml"),
    "unfinished": ("dev", says(status="incomplete"), INPUT, "did not finish"),
    "low score": ("dev", says(completion_score=59), INPUT, "59"),
    "test fails": (
        "test",
        says(**{"pass": False}, failed_cases=["It is upside down"]),
        EVIDENCE,
        "upside down",
    ),
    "false pass": ("test", offers(proof("grep nothing T1.txt")), EVIDENCE, "exited with 1"),
    "tester mends": (
        "test",
        {"sh": "echo x > fix", **offers(proof("test -f fix"))},
        EVIDENCE,
        "exited with 1",
    ),
    "left out": (
        "test",
        offers(proof("test -f T1.txt", criterion="AC-7")),
        EVIDENCE,
        "AC-1: execute-test left",
    ),
    "skipped": ("test", offers(proof("test -f T1.txt", status="skipped")), EVIDENCE, "marks it skipped"),
    "words only": ("test", offers(proof(evidence="I saw it")), EVIDENCE, "nothing shows it"),
    "true": ("test", offers(proof("true")), EVIDENCE, "`true` cannot fail"),
    "paperwork": ("test", offers(proof(f"test -d {CHANGE}")), EVIDENCE, "not at the work"),
    "no file": ("test", offers(proof(files=["shot.png"])), EVIDENCE, "does not exist"),
    "old file": ("test", offers(proof(files=["README"])), EVIDENCE, "that this subtask made"),
    "own spec": ("test", offers(proof(files=[f"{CHANGE}/design.md"])), EVIDENCE, "not work or evidence"),
    "no fallback": (
        "test",
        says(browser_runs=[{"entrypoint": "/", "status": "skipped"}]),
        EVIDENCE,
        "fallback",
    ),
    "rejected": (
        "agent",
        says(decision="rework", required_rework=["Name it"]),
        "CASE_RESULT_REJECTED",
        "Name it",
    ),
    "half judged": ("agent", says(completion_score=10), INPUT, "10"),
}


@pytest.mark.parametrize("lie", LIES)
def test_a_lie_goes_back_to_execute_dev_and_three_end_the_run(replay, lie):
    role, twist, marker, said = LIES[lie]
    run = replay(twists={f"*-{role}": twist})
    assert_failed(run, marker, said)
    assert run.markers == [marker] * 4
    assert said in run.prompts["subtask-1/try-3/execute-dev"]
    assert len(run.calls("result-agent")) == (3 if role == "agent" else 0)
    assert set(run.files) == {"README", "openspec/config.yaml", f"{CHANGE}/.openspec.yaml"}


@pytest.mark.parametrize(
    ("lie", "back"),
    [
        ("absent", "execute-dev"),
        ("archives", "execute-dev"),
        ("test fails", "execute-test"),
        ("false pass", "verify-gate"),
        ("rejected", "result-agent"),
    ],
)
def test_work_that_went_back_can_still_be_accepted(replay, lie, back):
    role, twist, marker, _ = LIES[lie]
    run = replay(twists={f"*/try-1/*-{role}": twist})
    assert run.path[-7:] == [f"{back}>execute-dev", *TRY, *CLOSING]
    route = run.routes[-7]
    assert (route["failure_reason"], route["feedback_type"], route["counters"]["dev_retry"]) == (
        marker,
        "negative",
        1,
    )
    assert ARCHIVED.replace("tasks.md", ".openspec.yaml") in run.files


def test_no_task_may_be_open_when_the_last_subtask_is_accepted(replay):
    run = replay(twists={"*-dev": {"sh": f"echo '- [ ] 9.1 Later' >> {CHANGE}/tasks.md"}})
    assert_failed(run, TRACE, "9.1 Later")


@pytest.mark.parametrize("cli", ["echo Invalid; exit 1", "echo 'INFO Archive would refuse this delta'"])
def test_a_change_that_openspec_refuses_goes_back(replay, cli):
    run = replay(cli={"subtask-1/try-1/validate": cli})
    assert run.markers == [ARTIFACT]
    assert "OpenSpec refuses" in run.prompts["subtask-1/try-2/execute-dev"]


def test_the_write_scope_holds(replay):
    scope = {"allowed_roots": ["./T1.txt", "src/"], "denied_patterns": ["*.sql"]}
    writes = "mkdir -p src lib/src; touch src/a.py src/b.sql lib/src/c.py"
    run = replay(twists={"init/*": says(write_scope=scope), "*-dev": {"sh": writes}})
    assert_failed(run, "out_of_scope", "scope: lib/src/c.py, src/b.sql.")


def test_a_command_that_passed_before_leaves_only_a_review(replay):
    vacuous = {"*-dev": {"sh": "echo 'exit 0' > test_it.sh"}, "*-test": offers(proof("sh test_it.sh"))}
    run = replay(twists=vacuous)
    assert run.outcome.evidence == "reviewed"
    assert "rests on your judgement" in run.prompts["subtask-1/try-1/result-agent"]


def test_a_file_is_evidence_that_is_marked_as_not_rerun(replay):
    shot = f"{CHANGE}/evidence/page.txt"
    twist = {
        "sh": f"mkdir {CHANGE}/evidence; echo 3 > {shot}",
        **offers(proof(files=[shot]), fallbacks_used=["No browser, so curl"]),
    }
    browser = says(browser_verification_plan={"required": True})
    run = replay(twists={"*-test": twist, "init/*": browser})
    report = run.report("subtask-1/try-1/verification-report.json")
    assert report["acceptance_results"][0]["evidence"] == [f"{shot} (not rerun)"]
    assert (report["fallbacks_used"], run.outcome.evidence) == (["No browser, so curl"], "reviewed")
    assert_failed(replay(twists={"init/*": browser}), EVIDENCE, "no fallback")


@pytest.mark.parametrize("broken", ["README", "T1.txt"], ids=["the user's check", "an earlier subtask"])
def test_what_passed_before_must_go_on_passing(replay, broken):
    twists = {"subtask-2/*-dev": {"sh": f"rm -f {broken}"}}
    run = replay(tasks=[task("T1"), task("T2")], twists=twists, check="test -f README")
    assert run.outcome.reason == "failed_with_partial_completion"
    assert f"`test -f {broken}` exited with 1" in run.outcome.detail
    assert broken in run.files


def test_a_check_that_still_fails_becomes_one_more_subtask(replay):
    run = replay(check="test -f mend.txt")
    assert run.outcome.evidence == "checked"
    assert "`test -f mend.txt` exited with 1" in run.prompts["subtask-2/try-1/execute-dev"]

    run = replay(check="test -f never")
    assert (run.outcome.reason, len(run.calls("execute-dev"))) == ("failed_with_partial_completion", 4)
    assert ARCHIVED not in run.files


def test_a_refused_archive_becomes_one_more_subtask(replay):
    run = replay(cli={"closing-1/archive": "echo Purpose is too brief; exit 1"})
    assert isinstance(run.outcome, Complete)
    assert "too brief" in run.prompts["subtask-2/try-1/execute-dev"]


def test_evidence_that_archiving_breaks_opens_the_change_again(replay):
    run = replay(twists={"*-test": offers(proof("test -d open*/changes/add-files"))})
    assert (run.outcome.reason, run.markers) == ("failed_with_partial_completion", [EVIDENCE])
    assert ARCHIVED not in run.files
    assert f"{CHANGE}/tasks.md" in run.files
