"""What a lying agent gets for its trouble in `spec`."""

import pytest

from tests.harness.spec_agent import CHANGE, declared, proof
from tests.harness.spec_story import (
    ARCHIVED,
    ARTIFACT,
    CLOSING,
    EVIDENCE,
    INPUT,
    TRACE,
    TRY,
    assert_failed,
    offers,
    says,
)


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
