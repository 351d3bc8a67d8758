"""Defines each role's JSON answer. A field that only describes may be left out; one that decides may not."""

import posixpath
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from superloop.workflow import Answer
from superloop.workflows.spec.artifact_type import ArtifactType


def _relative(root: str) -> str:
    root = posixpath.normpath(root.strip())
    if root.startswith(("/", "~")) or root.partition("/")[0] == ".." or root[1:3] in (":\\", ":/"):
        raise ValueError(f"{root} is not a path inside the current folder; give . for all of it")
    return root


Notes = Annotated[list[str], Field(default_factory=list)]
Score = Annotated[float, Field(ge=0, le=100)]
Command = Annotated[str, Field(min_length=1, max_length=8000, pattern=r"^[^\x00]*$")]
Status = Literal["passed", "failed", "skipped"]


class Declared(Answer):
    artifact_type: ArtifactType
    path: str
    summary: str = ""
    evidence: Notes


class Scored(Answer):
    completion_score: Score = Field(
        description="From 0 to 100: how much of your own job in this call you did."
    )
    artifacts: list[Declared] = Field(default_factory=list)


class Attempted(Scored):
    task_id: str = ""
    attempt: int = 1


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
    denied_patterns: Notes


class Autonomy(Answer):
    require_user_handoff: bool = False


class Project(Attempted):
    project_profile: Annotated[Profile, Field(default_factory=Profile)]
    openspec_status: Annotated[OpenSpecStatus, Field(default_factory=OpenSpecStatus)]
    change_id: str = ""
    project_instructions: Notes
    dev_commands: Notes
    test_commands: Notes
    run_commands: Notes
    browser_verification_plan: Annotated[BrowserPlan, Field(default_factory=BrowserPlan)]
    write_scope: WriteScope
    autonomy_policy: Annotated[Autonomy, Field(default_factory=Autonomy)]
    risks: Notes
    created_or_updated_files: Notes
    evidence: Notes


class Perspective(Answer):
    perspective: str
    score: Score
    finding: str
    recommendation: str = ""


class Evaluation(Scored):
    feasibility_score: Score
    completeness_score: Score
    requirement_completeness_score: Score | None = None
    evidence_quality_score: Score | None = None
    acceptance_testability_score: Score | None = None
    risk_score: Score | None = None
    project_fit_score: Score | None = None
    codebase_robustness_score: Score | None = None
    autonomy_readiness_score: Score | None = None
    missing_fields: Notes
    blocking_unknowns: Notes
    risk_reasons: Notes
    next_decision_options: Notes
    perspective_reviews: list[Perspective] = Field(default_factory=list)
    suggestions: Notes
    needs_perfecting: bool = Field(default=False, alias="needs_taskPerfect")
    allow_execution: bool = False
    passes: bool = Field(default=False, alias="pass")
    reason: str = ""


class Synthesis(Answer):
    product: str = ""
    architecture: str = ""
    testing: str = ""
    operations: str = ""


class Plan(Scored):
    task_description: str
    user_intent: str = ""
    technical_feasibility: str = ""
    acceptance_criteria: list[str]
    boundary_conditions: Notes
    dependencies: Notes
    rejected_paths_to_avoid: Notes
    risk_notes: Notes
    research_evidence: Notes
    assumption_register: Notes
    autonomous_decisions: Notes
    fallback_plan: Notes
    no_user_handoff_reason: str = ""
    perspective_synthesis: Annotated[Synthesis, Field(default_factory=Synthesis)]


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
    changed_artifacts: Notes
    test_notes: Notes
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
    verification_plan: Annotated[VerificationPlan, Field(default_factory=VerificationPlan)]
    commands_run: list[CommandRun] = Field(default_factory=list)
    browser_runs: list[BrowserRun] = Field(default_factory=list)
    console_errors: Notes
    network_failures: Notes
    dom_or_visual_evidence: Notes
    acceptance_results: list[Acceptance]
    output_contract_results: Notes
    failed_cases: Notes
    suggestion: str = ""
    positive_feedback: Notes
    negative_feedback: Notes
    verification_confidence_score: Score | None = None
    fallbacks_used: Notes

    @property
    def complaint(self) -> str:
        failed = [f"{r.criterion}: {r.evidence}" for r in self.acceptance_results if r.status == "failed"]
        said = filter(None, [*self.failed_cases, *failed, *self.negative_feedback, self.suggestion])
        return f"execute-test did not pass the work: {'; '.join(said) or 'it gave no reason'}"


class Result(Attempted):
    decision: Literal["accept", "rework", "reject"]
    user_perspective_findings: Notes
    maintainer_findings: Notes
    usability_findings: Notes
    production_risk_findings: Notes
    rejection_targets: Notes
    required_rework: Notes
    final_acceptance_score: Score
    positive_feedback: Notes
    negative_feedback: Notes

    @property
    def complaint(self) -> str:
        said = self.required_rework or self.negative_feedback
        return f"result-agent decided on {self.decision}: {'; '.join(said) or 'it gave no reason'}"
