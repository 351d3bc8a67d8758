"""Stored records: what a read and a write keep, on every run and step of the recorded formats."""

import json
import tarfile

import pytest

from superloop.store.codec import FORMAT, decode_journal, decode_run, encode
from tests import formats

OPEN_TABLES = {"agents", "credentials", "roles", "choices", "result", "counts", "names", "param"}


def stored_runs():
    for archive in sorted(formats.HERE.glob("*.tar.xz")):
        with tarfile.open(archive) as tar:
            keys = json.load(tar.extractfile("keys.json"))
        for key, (kind, fields) in keys.items():
            if kind == "hash" and "run" in fields:
                yield fields, keys[f"{key}:steps"][1]


@pytest.fixture(scope="module")
def stored():
    return list(stored_runs())


def with_later_keys(value, name=""):
    """Adds a key to every record, but not to a table whose keys are names."""
    if isinstance(value, list):
        return [*map(with_later_keys, value)]
    if not isinstance(value, dict):
        return value
    inner = {key: with_later_keys(item, key) for key, item in value.items()}
    return inner if name in OPEN_TABLES else inner | {"from_later": [1, {"a": None}]}


def test_an_unknown_key_survives_at_every_depth(stored):
    for fields, steps in stored:
        later = with_later_keys(json.loads(encode(decode_run("id", fields["format"], fields["run"]))))
        later["settings"]["roles"] = {"worker": {"agent": None, "call_timeout": None, "from_later": 1}}
        assert json.loads(encode(decode_run("id", str(FORMAT), json.dumps(later)))) == later
        for name, step in decode_journal(steps).items():
            later = with_later_keys(json.loads(encode(step)))
            assert json.loads(encode(decode_journal({name: json.dumps(later)})[name])) == later


def test_a_write_loses_nothing_and_leaves_no_key_of_an_older_format(stored):
    for fields, steps in stored:
        run = decode_run("id", fields["format"], fields["run"])
        assert (run.model_extra, decode_run("id", str(FORMAT), encode(run))) == ({}, run)
        journal = decode_journal(steps)
        assert decode_journal({name: encode(step) for name, step in journal.items()}) == journal
        assert all((step.kind == "agent") == any(a.agent for a in step.attempts) for step in journal.values())


def test_a_wait_of_format_1_keeps_its_question_or_the_budget_that_it_is_for(stored):
    old = next(json.loads(fields["run"]) for fields, _ in stored if fields["format"] == "1")
    question = {"text": "Go?", "choices": {"go": "on"}, "recommended": None}

    def blocked(**fields):
        return decode_run("id", "1", json.dumps(old | {"status": "BLOCKED", "resume_at": None, **fields}))

    assert blocked(reason="question", question=question).question.choices == {"go": "on"}
    assert (
        blocked(reason="budget_spent", detail="It has spent $2 of $2 (--max-cost).").wait.option == "max_cost"
    )
    assert blocked(reason="from_later").needs_attention


@pytest.mark.parametrize("version", ["1", str(FORMAT), "x", None])
@pytest.mark.parametrize(
    "text", [None, "", "{", "[]", "7", "{}", '{"status": 1, "goal": [], "created_at": "x"}']
)
def test_whatever_is_stored_decodes_as_damaged_and_does_not_raise(version, text):
    assert decode_run("id", version, text).reason == "damaged"
    assert decode_journal({"step": text or ""})["step"].kind == "damaged"
