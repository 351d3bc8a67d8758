"""What `spec` decides before the work: which roles to call, what to ask, and which tests to keep."""

import pytest

from superloop.model.errors import BadInput
from superloop.workflow.requests import Complete
from superloop.workflows.spec.roles import EVALUATION, INIT, RESULT, TEST
from tests.harness.spec_agent import SINGLE, SMALL, proof
from tests.harness.spec_story import EVIDENCE, assert_failed, offers, says

BUILDING = ["execute-dev", "execute-test", "result-agent"]
UNKNOWN = {"evaluation-*": says(blocking_unknowns=["Which currency?", "None."])}
QUESTION, DEVELOPER = "evaluation-1/unknowns", "subtask-1/try-1/execute-dev"
SUITE = {"init/*": says(test_commands=["test -f README"])}


def roles(run):
    return [step.rpartition("/")[2] for step in run.prompts]


def test_a_small_task_is_neither_evaluated_nor_split(replay):
    run = replay(twists={"init/*": says(small_task=SMALL)})
    assert (roles(run), run.evidence) == (["execute-init", *BUILDING], "self-checked")
    assert run.view.summaries["evaluation_gate"]["allow_execution"]


def test_a_task_that_the_evaluation_finds_whole_is_not_split(replay):
    run = replay(twists={"evaluation-*": says(single_subtask=SINGLE)})
    assert (roles(run), run.evidence) == (["execute-init", "evaluation", *BUILDING], "self-checked")


@pytest.mark.parametrize(
    ("small", "settings", "role"),
    [
        ({"completeness_score": 79}, {}, "evaluation"),
        ({}, {"spec": {"feasibility-score": 95}}, "evaluation"),
        ({}, {"roles": {"evaluation": {"agent": "codex"}}}, "evaluation"),
        ({}, {"roles": {"tasksplit": {"agent": "codex"}}}, "taskSplit"),
        ({"openspec_scenarios": [" "]}, {}, "taskSplit"),
    ],
)
def test_a_small_task_does_not_get_round_a_threshold_or_a_chosen_agent(replay, small, settings, role):
    assert role in roles(replay(twists={"init/*": says(small_task=SMALL | small)}, **settings))


def test_a_blocking_unknown_is_put_to_the_user_whose_answer_reaches_every_later_role(replay):
    run = replay(twists=UNKNOWN, choices={QUESTION: "answer Euros"})
    later = [prompt for step, prompt in run.prompts.items() if not step.startswith(("init", "evaluation"))]
    assert [("Which currency?" in prompt, "Euros" in prompt) for prompt in later] == [(True, True)] * 4
    assert run.view.display.remarks == {"Decided": ["Which currency? Your answer: Euros"]}
    with pytest.raises(BadInput, match="needs your words"):
        replay(twists=UNKNOWN, choices={QUESTION: "answer"})


@pytest.mark.parametrize("how", [{"autonomous": True}, {"choices": {QUESTION: "assume"}}])
def test_an_unknown_that_nobody_settles_is_listed_as_an_assumption(replay, how):
    run = replay(twists=UNKNOWN, **how)
    assert run.view.display.remarks == {"Assumed": ["Left to the agents: Which currency?"]}
    assert "Which currency?" in run.prompts[DEVELOPER]


def test_an_unknown_is_asked_about_once(replay):
    twists = UNKNOWN | {"evaluation-1/*": says(completeness_score=10)}
    run = replay(twists=twists, choices={QUESTION: "answer Euros"})
    assert (run.calls("person"), len(run.calls("evaluation"))) == ([QUESTION], 2)


def test_a_run_of_version_1_gets_no_new_step(replay):
    run = replay(twists=UNKNOWN | SUITE, version=1)
    assert isinstance(run.outcome, Complete)
    assert not {"suite", QUESTION} & {*run.journal}


def test_work_that_breaks_the_projects_tests_goes_back_although_its_own_pass(replay):
    run = replay(twists=SUITE | {"*-dev": {"sh": "rm -f README"}})
    assert_failed(run, EVIDENCE, "`test -f README` exited with 1")
    assert "CASE_" not in run.prompts["subtask-1/try-2/execute-dev"]


def test_a_suite_that_cannot_run_is_named_and_stops_nothing(replay):
    run = replay(twists={"init/*": says(test_commands=["no-such-runner -q", "", "a\0b"])})
    (remark,) = run.view.display.remarks["Untested"]
    assert isinstance(run.outcome, Complete)
    assert "`no-such-runner -q` exited with 127" in remark


def test_trusted_checks_stand_in_for_the_suite(replay):
    assert "suite" not in replay(twists=SUITE, check="test -f T1.txt", trust_checks=True).journal


def test_only_the_accepted_try_leaves_remarks(replay):
    twists = {
        "*/try-1/execute-dev": says(known_risks=["An old risk"], status="incomplete"),
        "*/try-2/execute-dev": says(known_risks=["It is slow"], assumptions=["UTF-8"]),
        "*-test": says(suggestion="Test big files"),
        "*/result-agent": says(maintainer_findings=["Rename it"], production_risk_findings=["None"]),
    }
    assert replay(twists=twists).view.display.remarks == {
        "Assumed": ["UTF-8"],
        "Risk": ["It is slow"],
        "Advice": ["Test big files", "Rename it"],
    }


def test_a_browser_command_that_opens_no_page_is_no_evidence(replay):
    run = replay(twists={"*-test": offers(proof("test -f T1.txt # superloop browse /"))})
    assert_failed(run, EVIDENCE, "opened no page")


def test_a_config_with_the_other_extension_is_read(replay):
    assert_failed(
        replay(files={"openspec/config.yml": "store: team"}), "CASE_OPENSPEC_NOT_INITIALIZED", "store"
    )


@pytest.mark.parametrize(
    ("role", "field"),
    [(INIT, "task_id"), (EVALUATION, "pass"), (TEST, "commands_run"), (RESULT, "artifacts")],
)
def test_a_field_that_is_no_longer_asked_for_is_still_accepted(role, field):
    accepted = {each.alias or name for name, each in role.answer.model_fields.items()}
    assert field in accepted - {*role.answer.model_json_schema()["properties"]}
