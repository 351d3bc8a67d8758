"""The words in which the replay tests of `spec` set up a run and judge it."""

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


def says(**fields):
    return {"answer": fields}


def offers(*proofs, **fields):
    return says(acceptance_results=proofs, **fields)


def assert_failed(run, marker, said):
    assert (run.outcome.reason, run.markers[-1]) == (marker, marker)
    assert said in run.outcome.detail
    assert ARCHIVED not in run.files
