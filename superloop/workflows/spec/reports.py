"""Builds the contents of the report artifacts, and of the summaries in `final-report.json`."""

from typing import Any

from superloop.workflows.spec.answers import Evaluation, Inspection, Plan, SmallTask
from superloop.workflows.spec.brief import Brief
from superloop.workflows.spec.fault import Marker
from superloop.workflows.spec.gate import Verification
from superloop.workflows.spec.intake import Intake

Json = dict[str, Any]


def intake(taken: Intake) -> Json:
    return taken.model_dump(mode="json") | {"acceptance_criteria": [each.text for each in taken.criteria]}


def context(brief: Brief) -> Json:
    change = brief.change
    return {
        "change_id": change.id,
        "change_dir": change.folder.rstrip("/"),
        "continued": not change.is_new,
        "had_openspec": change.found.initialised,
        "existing_specs": change.found.specs,
        "existing_specs_valid": brief.specs_were_valid,
        "artifact_paths": {str(kind): place for kind, place in change.places.items()},
        "write_scope": brief.project.write_scope.model_dump(),
        "archived_as": None,
    }


def evaluation(judged: Evaluation | SmallTask, loops: int, *, passed: bool) -> Json:
    scores = {"reason": ""} | judged.model_dump(include={"feasibility_score", "completeness_score", "reason"})
    return {"status": "passed" if passed else "failed", "allow_execution": passed, "loops": loops, **scores}


def planning(plan: Plan) -> str:
    sections = []
    for name, value in plan.model_dump(exclude={"completion_score", "artifacts"}).items():
        items = (
            [f"{key}: {text}" for key, text in value.items() if text] if isinstance(value, dict) else value
        )
        if body := items if isinstance(items, str) else "\n".join(f"- {item}" for item in items):
            sections.append(f"## {name.replace('_', ' ').capitalize()}\n\n{body}\n")
    return "\n".join(["# Planning\n", *sections])


def inspection(subtask: str, attempt: int, claimed: Inspection) -> Json:
    said = claimed.model_dump(
        include={"passes", "commands_run", "browser_runs", "failed_cases", "fallbacks_used"}
    )
    return {"task_id": subtask, "attempt": attempt, **said}


def verification(run: str, subtask: str, verified: Verification) -> Json:
    findings = verified.findings
    return {
        "task_id": run,
        "subtask_id": subtask,
        "pass": verified.passed,
        "commit": verified.report.commit,
        "acceptance_results": [
            {
                "id": each.criterion.id,
                "criterion": each.criterion.text,
                "pass": not each.lacks,
                "evidence": each.evidence,
                "failed_before": each.failed_before,
            }
            for each in findings
        ],
        "missing_evidence": verified.missing_evidence,
        "evidence_sources": verified.sources,
        "fallbacks_used": verified.fallbacks,
        "commands_run": [result.model_dump() for result in verified.report.results],
        "failure_marker": None if verified.passed else Marker.VERIFICATION_EVIDENCE_MISSING,
        "completion_score": 100 * sum(not each.lacks for each in findings) // len(findings),
    }
