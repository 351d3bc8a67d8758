"""What the roles of `diagnose` may answer."""

import json

import pytest
from pydantic import ValidationError

from superloop.workflows.diagnose import answers
from tests.harness import diagnose as said

VALID = {
    answers.Triage: said.triage(),
    answers.Entry: said.entry(),
    answers.Ranking: said.ranking(),
    answers.Diagnosis: said.diagnosis(),
    answers.DiagnosticReview: said.review(),
    answers.Repair: said.repair(),
    answers.RepairReview: said.review(),
}


def read(model, field, value):
    """Returns the field as it is stored."""
    return model.model_validate_json(json.dumps(VALID[model] | {field: value})).model_dump()[field]


@pytest.mark.parametrize(
    ("model", "field", "value", "meant"),
    [
        (answers.Diagnosis, "verdict", True, "true"),
        (answers.Diagnosis, "verdict", False, "false"),
        (answers.Diagnosis, "verdict", "False.", "false"),
        (answers.Diagnosis, "verdict", "RULED_OUT", "false"),
        (answers.Diagnosis, "verdict", "inconclusive", "undecidable"),
        (answers.Diagnosis, "probe", None, ""),
        (answers.Diagnosis, "costs", None, []),
        (answers.Diagnosis, "costs", "Wide refactor", ["wide_refactor"]),
        (answers.Diagnosis, "bad_data", None, False),
        (answers.DiagnosticReview, "decision", "APPROVED", "approve"),
        (answers.DiagnosticReview, "issues", "A mock.", ["A mock."]),
        (answers.DiagnosticReview, "issues", "", []),
        (answers.RepairReview, "solves_symptom", "false", False),
        (answers.RepairReview, "solves_symptom", "Yes", True),
        (answers.Repair, "test_files", "tests/test_x.py", ["tests/test_x.py"]),
        (answers.Repair, "digest", ["One.", "Two."], "One.\nTwo."),
        (answers.Triage, "recent_changes", [], ""),
        (answers.Triage, "fails_one_in", "5", 5),
        (answers.Triage, "fails_one_in", 2.5, 3),
        (answers.Entry, "id", "h2", "H02"),
        (answers.Entry, "id", None, ""),
        (answers.Entry, "state", "not_needed", "not needed"),
        (answers.Entry, "technique", None, "trace"),
        (answers.Entry, "likelihood", "Medium", "medium"),
    ],
)
def test_a_plain_meaning_is_read_however_it_is_spelled(model, field, value, meant):
    assert read(model, field, value) == meant


def test_the_entries_of_a_ranking_are_read_in_the_same_way():
    (entry,) = read(answers.Ranking, "hypotheses", [said.entry("H1", difficulty="HIGH")])
    assert (entry["id"], entry["difficulty"]) == ("H01", "high")


@pytest.mark.parametrize(
    ("model", "field", "value"),
    [
        (answers.Diagnosis, "verdict", 0),  # an exit code says true, and a number says false
        (answers.Diagnosis, "verdict", None),
        (answers.Diagnosis, "verdict", "probably true"),
        (answers.Diagnosis, "costs", ["small"]),
        (answers.Diagnosis, "digest", None),
        (answers.Diagnosis, "probe", ["python3", "probe.py"]),
        (answers.RepairReview, "decision", False),
        (answers.RepairReview, "decision", "not approved"),
        (answers.RepairReview, "solves_symptom", "partly"),
        (answers.Triage, "fails_one_in", 0.2),  # a rate, which is not one time in one
        (answers.Triage, "fails_one_in", True),
        (answers.Entry, "state", "confirmed"),
    ],
)
def test_a_doubtful_meaning_is_refused(model, field, value):
    with pytest.raises(ValidationError, match=field):
        read(model, field, value)
