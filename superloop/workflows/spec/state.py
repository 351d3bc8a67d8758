"""Tracks a `spec` run's progress, writes its reports to `artifacts/`, and feeds `status` and the logs."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any, TypeVar, cast

from superloop.workflow import CheckReport, Flow, Role, unstable
from superloop.workflow.unstable import Artifact, Route, Table
from superloop.workflows.spec import artifacts
from superloop.workflows.spec.answers import Result, Scored, declaring
from superloop.workflows.spec.artifact_type import ArtifactType as Type
from superloop.workflows.spec.fault import Fault, Marker, refuse
from superloop.workflows.spec.gate import Finding
from superloop.workflows.spec.graph import Subtask
from superloop.workflows.spec.intake import Criterion
from superloop.workflows.spec.options import SpecOptions
from superloop.workflows.spec.reports import Json

A = TypeVar("A", bound=Scored)
COLUMNS = ("id", "criterion", "subtask", "result", "evidence")


@dataclass
class Progress:
    subtask: Subtask
    status: str = "pending"
    tries: int = 0
    fault: Fault | None = None
    findings: list[Finding] = field(default_factory=list)
    result: Result | None = None
    patch: str | None = None


class SpecState:
    def __init__(self, flow: Flow) -> None:
        self.flow, self.limits = flow, SpecOptions.of(flow.settings).spec
        self.max_tries = flow.settings.iterations or self.limits.max_attempts
        self.evaluations = 0
        self.criteria: list[Criterion] = []
        self.subtasks: list[Progress] = []
        self.inspections: list[Json] = []
        self.current: Progress | None = None
        self.places: Mapping[Type, str] = {}
        self.holder = "main"
        """The role or stage that has the work now."""

    def route(self, to: str, why: str | Fault, *, positive: bool = True) -> None:
        counters = {
            "evaluation_loop": self.evaluations,
            "evaluation_loop_max": self.limits.max_iterations,
            "dev_retry": max(0, self.current.tries - 1) if self.current else 0,
            "dev_retry_max": self.max_tries,
        }
        reason, marker = (why.headline, why.marker) if isinstance(why, Fault) else (why, None)
        self.flow.route(
            Route(self.holder, to, reason, positive and not marker, marker, counters, self._subtask)
        )
        self.holder = to
        self.show()

    def report(self, step: str, kind: Type, content: Json | str, summary: str) -> None:
        """Writes one of superloop's own artifacts, as the result of `step`."""
        name = PurePosixPath(step).with_name(artifacts.REPORTS[kind])
        text = (
            content if isinstance(content, str) else json.dumps(content, indent=2, ensure_ascii=False) + "\n"
        )
        self.flow.act(
            f"{step}/{kind}", int, lambda workdir: workdir.write(workdir.artifacts / name, text.encode())
        )
        self.flow.view.artifacts.append(
            Artifact(kind, f"artifacts/{name}", step, summary, subtask=self._subtask)
        )

    def call(self, step: str, role: Role[A], /, **inputs: object) -> A:
        """Calls a role. Its schema asks for artifacts only if it must declare some."""
        owed = [
            kind for kind in self.limits.required_artifacts.of(role.name) if kind not in artifacts.REPORTS
        ]
        if owed:
            role = replace(role, answer=cast(type[A], declaring(role.answer)))
        return self.flow.agent(step, role, owed=owed, **inputs)

    def admit(self, step: str, role: Role[Any], answer: Scored) -> None:
        """Refuses an answer that lacks an artifact, declares a false one, or says that it is unfinished."""
        flow = self.flow
        if declared := [each for each in answer.artifacts if each.artifact_type not in artifacts.REPORTS]:
            faults = flow.act(
                f"{step}/artifacts",
                list[str],
                lambda workdir: artifacts.faults(
                    declared, self.places, workdir.folder, workdir.artifacts.parent
                ),
            )
            refuse(Marker.REQUIRED_ARTIFACT_MISSING, faults)
        written = {each.type for each in flow.view.artifacts if each.type in artifacts.REPORTS}
        there = {Type.TOKEN_USAGE, *written, *(each.artifact_type for each in declared)}
        required = self.limits.required_artifacts.of(role.name)
        refuse(Marker.REQUIRED_ARTIFACT_MISSING, artifacts.missing(required, there))
        flow.view.artifacts += [
            Artifact(each.artifact_type, each.path, step, each.summary, each.evidence, self._subtask)
            for each in declared
        ]
        if answer.completion_score < (least := self.limits.min_agent_completion_score):
            why = f"{role.name} scores its own job {answer.completion_score:g}, and {least} is needed."
            raise Fault(Marker.INCOMPLETE_ROUTING_INPUT, why)

    def note_screenshots(self, step: str, report: CheckReport) -> None:
        for visit in (visit for result in report.results for visit in result.visits if visit.screenshot):
            shown = [*(each.fault or each.step for each in visit.steps), *visit.errors]
            self.flow.view.artifacts.append(
                Artifact(Type.AUXILIARY_VALIDATION, visit.screenshot, step, visit.url, shown, self._subtask)
            )

    def moved(self, old: str, new: str) -> None:
        """Keeps the artifacts' paths true when their folder is archived."""
        shown, old = self.flow.view, old.rstrip("/")
        shown.artifacts = [replace(each, path=each.path.replace(old, new, 1)) for each in shown.artifacts]

    def forget_files_of(self, subtask: Subtask) -> None:
        shown = self.flow.view
        shown.artifacts = [
            a for a in shown.artifacts if a.subtask != subtask.id or a.type in artifacts.REPORTS
        ]

    def summarise(self, **fields: Any) -> None:
        self.flow.view.summaries |= fields

    def objections(self, result: Result) -> list[str]:
        """Lists the objections to the whole run, when `superloop result` has it judged again."""
        undone = [
            f"{each.subtask.id} was not accepted." for each in self.subtasks if each.status != "completed"
        ]
        return undone if result.decision == "accept" else [*undone, result.complaint]

    def having(self, status: str) -> list[Progress]:
        return [each for each in self.subtasks if each.status == status]

    def show(self) -> None:
        shown = self.flow.view
        shown.subtasks = [
            unstable.Subtask(
                each.subtask.id,
                each.subtask.description,
                each.subtask.dependencies,
                [criterion.text for criterion in each.subtask.criteria],
                each.status,
                each.fault.marker if each.fault else None,
                each.tries,
            )
            for each in self.subtasks
        ]
        if shown.subtasks:
            rows = [
                [
                    s.task_id,
                    s.status,
                    str(s.attempts),
                    ", ".join(s.dependencies),
                    s.failure_reason or "",
                    s.description,
                ]
                for s in shown.subtasks
            ]
            shown.display.tables["Subtasks"] = Table(
                headings=["Subtask", "Status", "Tries", "Needs", "Fault", "What"], rows=rows
            )
        self.summarise(inspection_summary=self.inspections, **_verdicts(self.subtasks))
        unsplit = [[criterion.id, criterion.text, "", "pending", ""] for criterion in self.criteria]
        if rows := [row for each in self.subtasks for row in _criteria_rows(each)] or unsplit:
            shown.display.tables["Criteria"] = Table(headings=[*map(str.capitalize, COLUMNS)], rows=rows)

    @property
    def account(self) -> str:
        """Returns the run's answer, which says how each subtask ended."""
        lines = []
        for each in self.subtasks:
            lines.append(f"{each.subtask.id} ({each.status}): {each.subtask.description}")
            if each.status == "completed":
                lines += [
                    f"  {f.criterion.id} {f.criterion.text}: {'; '.join(f.evidence)}" for f in each.findings
                ]
            if each.fault:
                lines.append(f"  {each.fault.marker}: {each.fault.headline}")
            if each.patch:
                lines.append(f"  Its work is in {each.patch}, in the run's folder.")
        return "\n".join(lines)

    @property
    def _subtask(self) -> str | None:
        return self.current.subtask.id if self.current else None


def _verdicts(subtasks: list[Progress]) -> Json:
    """Builds the final report's verification and result summaries. The result is the worst subtask's."""
    rows = [row for each in subtasks for row in _criteria_rows(each)]
    results = [each.result for each in subtasks if each.result]
    worst = min(results, key=lambda it: (it.decision == "accept", it.final_acceptance_score), default=None)
    accepted = bool(subtasks) and all(each.status == "completed" for each in subtasks)
    return {
        "verification_summary": {
            "pass": accepted,
            "missing_evidence": [
                f"{name}: {shown or result}" for name, _, _, result, shown in rows if result != "met"
            ],
            "acceptance_results": [dict(zip(COLUMNS, row, strict=True)) for row in rows],
        },
        "result_summary": {
            "decision": worst.decision if worst and (accepted or worst.decision != "accept") else None,
            "final_acceptance_score": worst.final_acceptance_score if worst else None,
        },
    }


def _criteria_rows(progress: Progress) -> list[list[str]]:
    """Returns a table row for each of a subtask's criteria. None is met until the subtask is accepted."""
    shown = {each.criterion: "; ".join(each.lacks or each.evidence) for each in progress.findings}
    result = {"completed": "met", "failed": "not met", "skipped": "not tried"}.get(progress.status, "pending")
    return [[c.id, c.text, progress.subtask.id, result, shown.get(c, "")] for c in progress.subtask.criteria]
