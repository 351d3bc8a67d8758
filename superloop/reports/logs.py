"""Derives the JSON in a run folder's `input-task.json` and `logs/` from the run and its journal."""

from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cached_property

from pydantic import JsonValue

from superloop.model.ending import Cause
from superloop.model.journal import Attempt, Journal, Step, StepKind
from superloop.model.run import Run
from superloop.model.status import Status
from superloop.model.text import one_line, plain
from superloop.workflow.view import Artifact, Route, Subtask, View

Json = dict[str, JsonValue]
GATE_FILE, USAGE_FILE = "artifacts/gate.json", "artifacts/token-usage.json"
MARKERS = {
    Cause.INVALID_ANSWER: "CASE_INCOMPLETE_ROUTING_INPUT",
    **dict.fromkeys(
        [Cause.ERROR, Cause.UNAVAILABLE, Cause.TIME_LIMIT, Cause.STALL], "CASE_AGENT_ADAPTER_FAILED"
    ),
}


def iso(time: float | None) -> str | None:
    return None if time is None else datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")


def history(journal: Journal) -> list[tuple[Step, Attempt]]:
    """Lists every attempt that has ended, with its step, in the order in which they began."""
    ended = [(step, attempt) for step in journal.values() for attempt in step.attempts if attempt.ending]
    return sorted(ended, key=lambda pair: pair[1].started_at)


@dataclass(frozen=True)
class Logs:
    run: Run
    journal: Journal
    view: View

    def input_task(self) -> Json:
        run = self.run
        return {
            "task_id": run.id,
            "goal": run.goal,
            "target": plain(str(run.target)),
            "base": run.work.base or None,
            "task_summary": one_line(run.goal),
            "prompt_intake": self._intake,
            "run_policy": self._policy,
            "created_at": iso(run.created_at),
        }

    @cached_property
    def agent_runs(self) -> list[Json]:
        return [self._agent_run(n, step, attempt) for n, (step, attempt) in enumerate(self._calls, 1)]

    @cached_property
    def routes(self) -> list[Json]:
        run, ended = self.run, history(self.journal)
        last = run.job.role if run.status.active else run.status.lower()
        following = [*(step.role for step, _ in ended[1:]), last]
        return [
            {
                "timestamp_compact": _compact(attempt.ended_at),
                "from_agent_type": route.source,
                "to_agent_type": route.to,
                "task_id": run.id,
                "subtask_id": route.subtask,
                "step": step.name,
                "routing_decision": f"route_to_{route.to}",
                "reason": one_line(route.why, 1000),
                "feedback_type": "positive" if route.positive else "negative",
                "counters": {"attempt": attempt.number, **route.counters},
                "failure_reason": route.marker or _fault(attempt),
            }
            for (step, attempt), to in zip(ended, following, strict=False)
            for route in self._routes_after(step, attempt, to)
        ]

    def task_state(self) -> Json:
        moves = ("timestamp_compact", "subtask_id", "routing_decision", "failure_reason")
        return {
            "task_id": self.run.id,
            "status": self._status,
            "failure_reason": self.run.reason,
            "subtasks": [asdict(subtask) for subtask in self._subtasks],
            "history": [{key: route[key] for key in moves} for route in self.routes],
        }

    def token_usage(self) -> Json:
        return {
            "total": self.run.spending.usage.model_dump(),
            "calls": [
                {"agent_run_id": _call_id(n), "agent_type": step.role, **_usage(attempt)}
                for n, (step, attempt) in enumerate(self._calls, 1)
            ],
        }

    def final_report(self) -> Json:
        run, gate, subtasks = self.run, self.run.result.gate, self._subtasks
        done = [subtask.task_id for subtask in subtasks if subtask.status == "completed"]
        delivered = run.work.changed if self.view.subtasks is None else bool(done)
        return {
            "task_id": run.id,
            "status": self._status,
            "failure_reason": run.reason,
            "detail": run.detail,
            "evidence": run.result.evidence,
            "partial_completion": delivered and run.status in (Status.FAILED, Status.CANCELLED),
            "completed_tasks": [*done],
            "unfinished_tasks": [subtask.task_id for subtask in subtasks if subtask.task_id not in done],
            "workflow_artifacts": [*self._artifacts],
            "prompt_intake_summary": self._intake,
            "openspec_context_summary": None,
            "inspection_summary": [result.model_dump() for result in gate.results] if gate else [],
            "verification_summary": {
                "pass": bool(gate and gate.passed),
                "missing_evidence": [*(r.summary for r in gate.failed), *gate.objections] if gate else [],
            },
            "result_summary": {
                "decision": "accept" if run.result.evidence else None,
                "final_acceptance_score": None,
            },
            "token_usage_summary": self.token_usage()["calls"],
            "route_decisions": [*self.routes],
            "runtime_context": {
                "node": run.placement.node,
                "target": plain(str(run.target)),
                "workspace": str(run.placement.workspace),
                "run_dir": str(run.placement.run_dir),
                "branch": run.work.branch,
                "commit": run.work.commit or None,
            },
            "run_policy": self._policy,
            "evaluation_gate": None,
            "state_machine": {"status": self._status},
            **self.view.summaries,
        }

    def _agent_run(self, n: int, step: Step, attempt: Attempt) -> Json:
        assert attempt.agent
        assert attempt.ending
        then = step.model_copy(update={"attempts": step.attempts[: attempt.number]})
        return {
            "agent_run_id": _call_id(n),
            "agent_id": attempt.agent.label,
            "agent_type": step.role,
            "task_id": self.run.id,
            "step": step.name,
            "parent_agent_run_id": _call_id(n - 1) if n > 1 else None,
            "attempt": attempt.number,
            "input_summary": f"{step.name}: {one_line(self.run.goal)}",
            "output_summary": one_line(attempt.said, 500),
            "transcript": str(self.run.transcript_of(then).relative_to(self.run.placement.run_dir)),
            "status": {"success": "completed", "progress": "failed", "strike": "failed"}.get(
                f"{attempt.counted_as}", "interrupted"
            ),
            "error": attempt.ending.detail or None,
            "artifacts": [
                artifact for artifact in self._artifacts if artifact["agent_run_id"] == _call_id(n)
            ],
            "token_usage": _usage(attempt),
        }

    def _routes_after(self, step: Step, attempt: Attempt, to: str) -> list[Route]:
        assert attempt.ending
        succeeded = attempt.counted_as == "success"
        if succeeded and self.view.routes:
            return self.view.routes.get(step.name, []) if attempt is step.attempts[-1] else []
        marker = MARKERS.get(attempt.ending.cause) if attempt.agent else None
        return [Route(step.role, to, attempt.ending.detail or f"{step.name} finished.", succeeded, marker)]

    @cached_property
    def _calls(self) -> list[tuple[Step, Attempt]]:
        return [(step, attempt) for step, attempt in history(self.journal) if attempt.agent]

    @cached_property
    def _artifacts(self) -> list[Json]:
        run, journal = self.run, self.journal
        calls = {step.name: _call_id(n) for n, (step, _) in enumerate(self._calls, 1)}
        ended_at = {step.name: attempt.ended_at for step, attempt in history(journal)}
        usage = Artifact("token_usage", USAGE_FILE, "", "What each agent call used.")
        gate = replace(usage, type="verification_report", path=GATE_FILE, summary="The latest checks.")
        return [
            {
                "artifact_id": f"{calls.get(artifact.step, 'main')}-{artifact.type}-{n}",
                "artifact_type": artifact.type,
                "agent_run_id": calls.get(artifact.step),
                "task_id": run.id,
                "subtask_id": artifact.subtask,
                "path": artifact.path,
                "status": "created",
                "summary": artifact.summary,
                "evidence": [*artifact.evidence],
                "created_at": _compact(ended_at.get(artifact.step) or run.ended_at or run.created_at),
            }
            for n, artifact in enumerate(
                [*self.view.artifacts, *([gate] if run.result.gate else []), usage], 1
            )
        ]

    @property
    def _subtasks(self) -> list[Subtask]:
        if self.view.subtasks is not None:
            return self.view.subtasks
        steps = [*self.journal.values()]
        return [
            Subtask(
                task_id=step.name,
                description=step.role,
                dependencies=[before.name] if before else [],
                acceptance_criteria=self.run.settings.check if step.kind is StepKind.GATE else [],
                status=self.run.status_of(step).lower(),
                attempts=len(step.attempts),
            )
            for before, step in zip([None, *steps], steps, strict=False)
        ]

    @property
    def _status(self) -> str:
        own = self.view.status if self.run.status is Status.FAILED else None
        return own or self.run.status.lower()

    @property
    def _intake(self) -> Json:
        own = self.view.summaries.get("prompt_intake_summary")
        plainly: Json = {"primary_goal": self.run.goal, "acceptance_criteria": [*self.run.settings.check]}
        return own if isinstance(own, dict) else plainly

    @property
    def _policy(self) -> Json:
        return self.run.settings.model_dump(mode="json", exclude={"target", "hidden_check"}) | {
            "max_calls": self.run.spending.max_calls
        }


def _call_id(n: int) -> str:
    return f"run-{n:03}"


def _compact(time: float | None) -> str:
    return f"{datetime.fromtimestamp(time or 0, UTC):%Y%m%d%H%M%S}"


def _fault(attempt: Attempt) -> Cause | None:
    return attempt.ending.cause if attempt.ending and attempt.counted_as != "success" else None


def _usage(attempt: Attempt) -> Json:
    known = "unavailable" if attempt.usage.input_tokens is None else "available"
    return {"usage_status": known, **attempt.usage.model_dump(exclude={"calls"})}
