"""The routes and markers of `spec`."""

import pytest

from superloop.workflow.requests import Complete
from tests.harness.spec_agent import CHANGE, proof, task
from tests.harness.spec_story import (
    ARCHIVED,
    ARTIFACT,
    CLOSING,
    EVIDENCE,
    INPUT,
    OPENING,
    TRACE,
    TRY,
    assert_failed,
    offers,
    says,
)


def test_an_honest_run_goes_straight_down_the_chain(replay):
    run = replay()
    assert run.path == [*OPENING, "evaluation>taskSplit", "taskSplit>execute-dev", *TRY, *CLOSING]
    assert (run.evidence, run.markers) == ("self-checked", [])
    assert ARCHIVED in run.files
    evidence = "`test -f T1.txt` passed, and failed before"
    assert run.view.display.tables["Criteria"].rows == [
        ["AC-1", "the files are there", "T1", "met", evidence]
    ]


def test_time_limits_allow_for_the_checks(replay):
    run = replay(check="test -f T1.txt", twists={"evaluation-1/*": says(completeness_score=0)})
    assert list(run.limits.values()) == [180, 120, 180, 120, 602, 302, 180]
    assert run.evidence == "checked"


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
    assert [(row[0], row[1]) for row in run.view.display.tables["Subtasks"].rows] == [
        (name, "completed") for name in ("T1", "T2", "T3", "T4")
    ]
    assert run.view.display.tables["Criteria"].rows[-1][:4] == ["S4-1", "T4 is made", "T4", "met"]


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
    assert run.evidence == "reviewed"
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
    assert (report["fallbacks_used"], run.evidence) == (["No browser, so curl"], "reviewed")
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
    assert run.evidence == "checked"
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


@pytest.mark.parametrize("in_place", [False, True])
def test_only_a_tester_in_a_clone_is_promised_an_undo_and_a_clean_checkout(replay, in_place):
    prompt = replay(in_place=in_place).prompts["subtask-1/try-1/execute-test"]
    assert ("is undone before" in prompt, "clean checkout" in prompt) == (not in_place, not in_place)
