"""Defines the three agent roles of the `diagnose` workflow, with one `Role` for each kind of call."""

from pathlib import Path
from typing import Any

from superloop.workflow import Role
from superloop.workflows.diagnose import answers

HERE = Path(__file__).parent

FRAME = Role("orchestrator", HERE / "frame.md.j2", answers.Framing, tools=False)
RERANK = Role("orchestrator", HERE / "rerank.md.j2", answers.Ranking, tools=False)

TRIAGE = Role("diagnostician", HERE / "triage.md.j2", answers.Triage, writes=True)
DIAGNOSE = Role("diagnostician", HERE / "diagnose.md.j2", answers.Diagnosis, writes=True)
REPAIR = Role("diagnostician", HERE / "repair.md.j2", answers.Repair, writes=True)
HARDEN = Role("diagnostician", HERE / "harden.md.j2", answers.Repair, writes=True)

REVIEW_DIAGNOSIS = Role("reviewer", HERE / "diagnostic-review.md.j2", answers.DiagnosticReview, reviews=True)
REVIEW_REPAIR = Role(
    "reviewer",
    HERE / "repair-review.md.j2",
    answers.RepairReview,
    reviews=True,
    approves=lambda review: review.decision == "approve" and review.solves_symptom,
)

# These review a diagnosis that has no probe, and a repair that has no regression test.
REVIEW_ARGUMENT = Role("reviewer", HERE / "argument-review.md.j2", answers.ArgumentReview, reviews=True)
REVIEW_REMEDY = Role(
    "reviewer",
    HERE / "remedy-review.md.j2",
    answers.RemedyReview,
    reviews=True,
    approves=lambda review: review.decision == "approve" and review.solves_symptom and review.untestable,
)

EVERY_ROLE: list[Role[Any]] = [
    *(FRAME, RERANK),
    *(TRIAGE, DIAGNOSE, REPAIR, HARDEN),
    *(REVIEW_DIAGNOSIS, REVIEW_REPAIR, REVIEW_ARGUMENT, REVIEW_REMEDY),
]
