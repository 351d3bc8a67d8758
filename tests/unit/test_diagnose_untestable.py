"""A problem that no command can test is settled by reviewed evidence, and no other problem is."""

import json

import pytest

from tests.harness.diagnose import CHECK, UNTESTABLE, Played, probed, ranking, remedied, review, triage


def played(home, steps=None, **settings):
    own = steps or {}
    return Played(home, own | UNTESTABLE | own, **{"check": []} | settings)


@pytest.mark.parametrize("settings", [{}, {"check": ["true"]}, {"check": ["true"], "trust_checks": True}])
def test_it_completes_as_reviewed_and_says_that_nothing_tested_it(tmp_path, settings):
    run = played(tmp_path, **settings)
    assert (run.evidence, run.files["answer.md"]) == ("reviewed", "Because.\n")
    assert run.reviews == ["R01/diagnostic-review", "R01/repair-review"]
    assert "No command could test this" in run.replay.view.display.remarks["Untested"][0]


@pytest.mark.parametrize(
    ("claim", "settings"),
    [
        ({}, {"check": [CHECK]}),
        ({}, {"check": ["true"], "hidden_check": ["false"]}),
        ({}, {"check": ["true"], "must_pass": ["test_it"]}),
        ({"success_commands": [CHECK]}, {}),
        ({"untestable": False}, {}),
    ],
    ids=["the user's check", "a hidden check", "a named test", "the triage's own command", "no claim"],
)
def test_a_verdict_still_needs_a_probe_where_a_command_can_show_the_problem(tmp_path, claim, settings):
    run = played(tmp_path, {"R00/triage": triage(untestable=True) | claim}, **settings)
    assert (run.replay.instruction.reason, run.reviews) == ("unsolved", [])
    assert "needs a probe" in run.prompts["R01/diagnostic-2"]


def test_a_check_that_failed_once_is_not_forgotten_when_the_problem_is_framed_anew(tmp_path):
    fails_once = f"! mkdir {tmp_path}/once"
    run = played(
        tmp_path,
        {"R01/frame": ranking("")},
        check=[fails_once],
        choices={"R01/empty-board": "reframe", "R02/empty-board": "stop"},
    )
    assert (run.replay.instruction.reason, run.reviews) == ("unsolved", [])
    assert "R02/diagnostic-3" in run.prompts


def test_a_topic_that_is_taken_up_again_does_not_become_untestable(tmp_path):
    first = played(tmp_path, {"R00/triage": triage()})
    second = played(tmp_path, {"R01/rerank": ranking("H01")}, files=first.files, iterations=1)
    assert "needs a probe" in second.prompts["R02/diagnostic-2"]


@pytest.mark.parametrize("step", ["*/diagnostic-review*", "*/repair-review*"])
def test_each_reviewer_must_agree_that_no_command_could_test_it(tmp_path, step):
    run = played(tmp_path, {step: review()})
    assert (run.replay.instruction.reason, "answer.md" in run.files) == ("unsolved", False)
    assert "does not agree that no command could test this" in run.recorded("R01-H01.md")


def test_a_probe_that_is_given_must_still_agree(tmp_path):
    run = played(tmp_path, {"R01/diagnostic": probed(probe="exit 1")})
    assert "needs a probe that exits 0" in run.prompts["R01/diagnostic-2"]


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ("echo So. > answer.md; echo mended > app", "Add a test, or put back app."),
        ("echo flask > requirements.txt", "put back requirements.txt"),
        ("true", "Nothing was changed"),
    ],
)
def test_without_a_regression_test_documents_must_change_and_nothing_else_may(tmp_path, change, why):
    run = played(tmp_path, {"*/repair": remedied(change), "*/repair-[0-9]": remedied(change)})
    assert (run.replay.instruction.reason, run.reviews) == ("unsolved", ["R01/diagnostic-review"])
    assert why in run.prompts["R01/repair-2"]


def test_a_remedy_may_not_break_a_check_that_passed(tmp_path):
    run = played(tmp_path, check=["test ! -e answer.md"])
    assert (run.replay.instruction.reason, "answer.md" in run.files) == ("unsolved", False)


def test_a_test_of_a_documents_own_words_earns_no_higher_grade(tmp_path):
    tested = remedied(
        "regression 'grep Because answer.md'; echo Because. > answer.md",
        regression="sh tests/regression.sh",
        test_files=["tests/regression.sh"],
    )
    assert played(tmp_path, {"R01/repair": tested}).evidence == "reviewed"


def test_how_often_it_happens_does_not_repeat_the_checks(tmp_path):
    run = played(tmp_path, {"R00/triage": triage(untestable=True, fails_one_in=5)})
    assert json.loads(run.recorded("board.json"))["repeats"] == 1
