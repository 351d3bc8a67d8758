"""Defines each role's JSON answer. A field that only describes may be left out; one that decides may not."""

import posixpath
from functools import cache
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, create_model

from superloop.workflow import Answer
from superloop.workflow.unstable import Command, Notes, TestCommands, Unasked, in_a_row
from superloop.workflows.spec.artifact_type import ArtifactType


def _relative(root: str) -> str:
    root = posixpath.normpath(root.strip())
    if root.startswith(("/", "~")) or root.partition("/")[0] == ".." or root[1:3] in (":\\", ":/"):
        raise ValueError(f"{root} is not a path inside the current folder; give . for all of it")
    return root


Score = Annotated[float, Field(ge=0, le=100)]
Status = Literal["passed", "failed", "skipped"]


class Declared(Answer):
    artifact_type: ArtifactType
    path: str
    summary: str = ""
    evidence: Unasked[Notes]


class Scored(Answer):
    completion_score: Score = Field(description="How much of your own job you did.")
    artifacts: Unasked[list[Declared]] = Field(default_factory=list)


@cache
def declaring(answer: type[Scored]) -> type[Scored]:
    """Returns the same answer with `artifacts` in its schema, for a role that must declare some."""
    return create_model(answer.__name__, __base__=answer, artifacts=(list[Declared], []))


class Attempted(Scored):
    task_id: Unasked[str] = ""
    attempt: Unasked[int] = 1


class Profile(Answer):
    name: str = ""
    type: str = ""
    package_manager: str = ""


class OpenSpecStatus(Answer):
    enabled: bool = False
    config_found: bool = False
    changes_dir: str = ""


class BrowserPlan(Answer):
    required: bool = False
    entrypoints: Notes
    fallbacks: Notes


class WriteScope(Answer):
    allowed_roots: list[Annotated[str, AfterValidator(_relative)]] = Field(min_length=1)
    denied_patterns: list[str] = Field(default_factory=list)


class Autonomy(Answer):
    require_user_handoff: bool = False


class SingleSubtask(Answer):
    subject: str
    openspec_scenarios: list[str]


class SmallTask(SingleSubtask):
    feasibility_score: Score
    completeness_score: Score


class Project(Attempted):
    project_profile: Unasked[Annotated[Profile, Field(default_factory=Profile)]]
    openspec_status: Unasked[Annotated[OpenSpecStatus, Field(default_factory=OpenSpecStatus)]]
    change_id: str = ""
    project_instructions: Notes
    dev_commands: Notes
    test_commands: TestCommands
    run_commands: Notes
    browser_verification_plan: Annotated[BrowserPlan, Field(default_factory=BrowserPlan)]
    write_scope: WriteScope
    autonomy_policy: Unasked[Annotated[Autonomy, Field(default_factory=Autonomy)]]
    risks: Notes
    small_task: SmallTask | None = None
    created_or_updated_files: Unasked[Notes]
    evidence: Unasked[Notes]


class Perspective(Answer):
    perspective: str
    score: Unasked[Score | None] = None
    finding: str
    recommendation: str = ""


class Evaluation(Scored):
    feasibility_score: Score
    completeness_score: Score
    requirement_completeness_score: Unasked[Score | None] = None
    evidence_quality_score: Unasked[Score | None] = None
    acceptance_testability_score: Unasked[Score | None] = None
    risk_score: Unasked[Score | None] = None
    project_fit_score: Unasked[Score | None] = None
    codebase_robustness_score: Unasked[Score | None] = None
    autonomy_readiness_score: Unasked[Score | None] = None
    missing_fields: Notes
    blocking_unknowns: Notes
    risk_reasons: Notes
    next_decision_options: Unasked[Notes]
    perspective_reviews: list[Perspective] = Field(default_factory=list)
    suggestions: Notes
    needs_perfecting: Unasked[bool] = Field(default=False, alias="needs_taskPerfect")
    allow_execution: Unasked[bool] = False
    passes: Unasked[bool] = Field(default=False, alias="pass")
    reason: str = ""
    single_subtask: SingleSubtask | None = None


class Synthesis(Answer):
    product: str = ""
    architecture: str = ""
    testing: str = ""
    operations: str = ""


class Plan(Scored):
    task_description: str
    user_intent: Unasked[str] = ""
    technical_feasibility: str = ""
    acceptance_criteria: list[str]
    boundary_conditions: Notes
    dependencies: Unasked[Notes]
    rejected_paths_to_avoid: Notes
    risk_notes: Notes
    research_evidence: Notes
    assumption_register: Notes
    autonomous_decisions: Notes
    fallback_plan: Notes
    no_user_handoff_reason: Unasked[str] = ""
    perspective_synthesis: Unasked[Annotated[Synthesis, Field(default_factory=Synthesis)]]


class Task(Answer):
    task_id: str = Field(min_length=1, max_length=100)
    description: str
    dependencies: list[str]
    acceptance_criteria: list[str]
    openspec_task: str = Field(default="", description="Its number in tasks.md, such as 1.1.")
    openspec_scenarios: Notes


class Split(Scored):
    tasks: list[Task] = Field(min_length=1, max_length=40)


class SelfReview(Answer):
    summary: str
    findings: Notes


class Development(Attempted):
    implementation_summary: str
    changed_artifacts: Unasked[Notes]
    test_notes: Notes
    assumptions: Notes
    known_risks: Notes
    self_review: SelfReview
    status: Literal["completed", "incomplete"]


class VerificationPlan(Answer):
    commands: Notes
    browser_entrypoints: Notes


class CommandRun(Answer):
    command: str
    status: Status
    summary: str = ""


class BrowserRun(Answer):
    entrypoint: str
    status: Status
    evidence: str = ""


class Acceptance(Answer):
    criterion: str = Field(description="Its id.")
    status: Status
    evidence: str = ""
    commands: list[Command] = Field(default_factory=list, max_length=10)
    files: Notes


class Inspection(Attempted):
    passes: bool = Field(alias="pass")
    verification_plan: Unasked[Annotated[VerificationPlan, Field(default_factory=VerificationPlan)]]
    commands_run: Unasked[list[CommandRun]] = Field(default_factory=list)
    browser_runs: Unasked[list[BrowserRun]] = Field(default_factory=list)
    console_errors: Unasked[Notes]
    network_failures: Unasked[Notes]
    dom_or_visual_evidence: Unasked[Notes]
    acceptance_results: list[Acceptance]
    output_contract_results: Unasked[Notes]
    failed_cases: Notes
    suggestion: str = ""
    positive_feedback: Unasked[Notes]
    negative_feedback: Unasked[Notes]
    verification_confidence_score: Unasked[Score | None] = None
    fallbacks_used: Notes

    @property
    def complaint(self) -> str:
        failed = [f"{r.criterion}: {r.evidence}" for r in self.acceptance_results if r.status == "failed"]
        said = filter(None, [*self.failed_cases, *failed, *self.negative_feedback, self.suggestion])
        return f"execute-test did not pass the work: {in_a_row(said) or 'it gave no reason'}"


class Result(Attempted):
    decision: Literal["accept", "rework", "reject"]
    user_perspective_findings: Notes
    maintainer_findings: Notes
    usability_findings: Notes
    production_risk_findings: Notes
    rejection_targets: Notes
    required_rework: Notes
    final_acceptance_score: Score
    positive_feedback: Unasked[Notes]
    negative_feedback: Unasked[Notes]

    @property
    def complaint(self) -> str:
        said = (
            self.required_rework or self.negative_feedback or [*self.advice, *self.production_risk_findings]
        )
        where = f" (in {', '.join(self.rejection_targets)})" if self.rejection_targets else ""
        return f"result-agent decided on {self.decision}: {in_a_row(said) or 'it gave no reason'}{where}"

    @property
    def advice(self) -> list[str]:
        findings = [*self.user_perspective_findings, *self.maintainer_findings, *self.usability_findings]
        return [*findings, *self.required_rework, *self.negative_feedback]
