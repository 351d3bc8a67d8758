"""The records in a run folder's `input-task.json` and `logs/`, derived from the run and its journal."""

from datetime import UTC, datetime
from itertools import pairwise

from pydantic import JsonValue

from superloop.model.journal import Attempt, Journal, Step
from superloop.model.run import Run
from superloop.model.status import Status
from superloop.model.text import one_line, plain
from superloop.reports.summary import Json, iso, step_status


def history(journal: Journal) -> list[tuple[Step, Attempt]]:
    """Every ended attempt, in order."""
    ended = [(step, attempt) for step in journal.values() for attempt in step.attempts if attempt.ending]
    return sorted(ended, key=lambda pair: pair[1].started_at)


def input_task(run: Run) -> Json:
    return {
        "task_id": run.id,
        "goal": run.goal,
        "target": plain(str(run.target)),
        "base": run.base,
        "task_summary": one_line(run.goal),
        "run_policy": _policy(run),
        "created_at": iso(run.created_at),
    }


def agent_runs(run: Run, journal: Journal) -> list[Json]:
    calls = [(step, attempt) for step, attempt in history(journal) if attempt.agent]
    return [
        {
            "agent_run_id": f"run-{n:03}",
            "agent_id": attempt.agent.label,
            "agent_type": step.role,
            "task_id": run.id,
            "step": step.name,
            "parent_agent_run_id": f"run-{n - 1:03}" if n > 1 else None,
            "attempt": attempt.number,
            "input_summary": f"{step.name}: {one_line(run.goal)}",
            "output_summary": one_line(attempt.said, 500),
            "status": {"success": "completed", "strike": "failed"}.get(
                f"{attempt.counted_as}", "interrupted"
            ),
            "error": attempt.ending.detail or None,
            "artifacts": [],
            "token_usage": {
                "usage_status": "unavailable" if attempt.usage.input_tokens is None else "available",
                **attempt.usage.model_dump(exclude={"calls"}),
            },
        }
        for n, (step, attempt) in enumerate(calls, 1)
        if attempt.agent and attempt.ending
    ]


def routes(run: Run, journal: Journal) -> list[Json]:
    ended = history(journal)
    last = run.job.role if run.status.active else run.status.lower()
    following = [*(step.role for _, (step, _) in pairwise(ended)), last]
    return [
        {
            "timestamp_compact": f"{datetime.fromtimestamp(attempt.ended_at or 0, UTC):%Y%m%d%H%M%S}",
            "from_agent_type": step.role,
            "to_agent_type": to,
            "task_id": run.id,
            "routing_decision": f"route_to_{to}",
            "reason": one_line(attempt.ending.detail, 500) or f"{step.name} finished.",
            "feedback_type": "positive" if attempt.counted_as == "success" else "negative",
            "counters": {"attempt": attempt.number},
            "failure_reason": None if attempt.counted_as == "success" else attempt.ending.cause,
        }
        for (step, attempt), to in zip(ended, following, strict=False)
        if attempt.ending
    ]


def task_state(run: Run, journal: Journal) -> Json:
    subtasks: list[JsonValue] = [
        {
            "task_id": step.name,
            "status": step_status(run, step).lower(),
            "dependencies": [before.name] if before else [],
            "acceptance_criteria": [*run.settings.check] if step.role == "gate" else [],
        }
        for before, step in zip([None, *journal.values()], journal.values(), strict=False)
    ]
    return {
        "task_id": run.id,
        "status": run.status.lower(),
        "failure_reason": run.reason,
        "subtasks": subtasks,
    }


def final_report(run: Run, journal: Journal) -> Json:
    gate = run.gate
    return {
        "task_id": run.id,
        "status": run.status.lower(),
        "failure_reason": run.reason,
        "partial_completion": run.changed and run.status in (Status.FAILED, Status.CANCELLED),
        "completed_tasks": [step.name for step in journal.values() if step.done],
        "unfinished_tasks": [step.name for step in journal.values() if not step.done],
        "workflow_artifacts": [],
        "prompt_intake_summary": {"primary_goal": run.goal, "acceptance_criteria": [*run.settings.check]},
        "openspec_context_summary": None,
        "inspection_summary": [result.model_dump() for result in gate.results] if gate else [],
        "verification_summary": {
            "pass": bool(gate and gate.passed),
            "missing_evidence": [*(r.summary for r in gate.failed), *gate.objections] if gate else [],
        },
        "result_summary": {"decision": "accept" if run.evidence else None, "evidence": run.evidence},
        "token_usage_summary": [call["token_usage"] for call in agent_runs(run, journal)],
        "route_decisions": [*routes(run, journal)],
        "runtime_context": {"node": run.node, "branch": run.branch, "commit": run.commit},
        "run_policy": _policy(run),
        "evaluation_gate": None,
        "state_machine": {"status": run.status.lower()},
    }


def _policy(run: Run) -> Json:
    return run.settings.model_dump(mode="json", exclude={"target"}) | {"max_calls": run.max_calls}
