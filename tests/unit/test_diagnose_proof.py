"""What the engine's own runs make of a diagnosis and of a repair."""

import pytest

from superloop.model.checks import CheckReport, CheckResult
from superloop.workflows.diagnose import diagnosis, trial
from superloop.workflows.diagnose.answers import Diagnosis, Repair, RepairReview
from tests.harness import diagnose as said

TEST = "sh tests/regression.sh"


def report(codes):
    results = [CheckResult(command=c, exit_code=code, output="", seconds=0) for c, code in codes.items()]
    return CheckReport(commit="commit", results=results)


@pytest.mark.parametrize("code", [0, 1, 2, None])
@pytest.mark.parametrize(
    ("verdict", "agrees"), [("true", [0]), ("false", [1]), ("undecidable", [0, 1, 2, None])]
)
def test_a_verdict_needs_its_probe_to_agree(verdict, agrees, code):
    flaw = diagnosis.flaw_in(Diagnosis(**said.diagnosis(verdict)), report({"probe": code}))
    assert (flaw == "") == (code in agrees)


@pytest.mark.parametrize(
    ("fix_files", "added", "overlay"),
    [
        (["./app"], [], ["tests/test_x.py", "verify.sh"]),
        (
            ["app", "tests/test_x.py", "verify.sh"],
            ["tests/test_x.py", "verify.sh"],
            ["tests/test_x.py", "verify.sh"],
        ),
        (["tests/test_x.py"], ["verify.sh"], ["app", "verify.sh"]),
    ],
    ids=["all but the fix", "a new test is never the fix", "an old test may be"],
)
def test_what_the_regression_test_is_first_run_with(fix_files, added, overlay):
    repair = Repair(**said.repair(regression="sh verify.sh", fix_files=fix_files))
    files = trial.Files(changed=["app", "tests/test_x.py", "verify.sh"], added=added, tests=["README"])
    assert trial.without_fix(repair, files) == overlay


@pytest.mark.parametrize(
    ("changed", "tests", "flaw"), [(["app"], [], "in the project"), (["t"], ["t"], "no fix to prove")]
)
def test_a_repair_needs_a_test_and_a_fix(changed, tests, flaw):
    assert flaw in trial.flaw_in(Repair(**said.repair()), trial.Files(changed=changed, added=[], tests=tests))


@pytest.mark.parametrize(
    ("runs", "decision", "outcome", "broke"),
    [
        ({"after": {TEST: 0}, "success": {"symptom": 1}}, "approve", "approve", False),
        ({"after": {TEST: 0}}, "reject", "reject", False),
        ({"after": {TEST: 1}}, "approve", "reject", False),
        ({"after": {TEST: 1}}, "rework", "rework", False),
        ({"after": {TEST: 0, "an earlier test": 1}}, "approve", "reject", True),
        ({"suite": {"suite": 1}}, "approve", "reject", True),
        ({"success": {"lint": 1}}, "approve", "reject", True),
    ],
)
def test_the_reviewer_cannot_approve_what_the_runs_refute(runs, decision, outcome, broke):
    reports = {name: report(codes) for name, codes in runs.items()}
    tried = trial.Trial(Repair(**said.repair()), ["app"], must_pass=frozenset({"lint"}), **reports)
    assert (tried.judged(RepairReview(**said.review(decision))), bool(tried.broke)) == (outcome, broke)


@pytest.mark.parametrize(
    ("code", "solves_symptom", "solves"), [(0, True, True), (1, True, False), (0, False, False)]
)
def test_solved_takes_both_the_criterion_and_the_reviewer(code, solves_symptom, solves):
    tried = trial.Trial(Repair(**said.repair()), ["app"], success=report({"check": code}))
    assert trial.Reviewed(tried, RepairReview(**said.review(solves_symptom=solves_symptom))).solves == solves
