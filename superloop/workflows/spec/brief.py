"""Defines `Brief`, the facts about the change that every role after execute-init is given."""

from collections.abc import Sequence
from dataclasses import dataclass

from superloop.workflow import CheckReport, ProjectTests
from superloop.workflow.unstable import matches
from superloop.workflows.spec.answers import Plan, Project
from superloop.workflows.spec.intake import Criterion, Intake, numbered
from superloop.workflows.spec.openspec import Change


@dataclass(frozen=True)
class Brief:
    intake: Intake
    before: CheckReport
    """The results of the user's checks before the work."""
    project: Project
    change: Change
    specs_were_valid: bool
    tests: ProjectTests
    plan: Plan | None = None
    settled: Sequence[tuple[list[str], str]] = ()
    """The unknowns that the user was asked about, each time with the answer."""
    unsettled: Sequence[str] = ()
    """The unknowns that are left to the agents."""

    @property
    def criteria(self) -> list[Criterion]:
        """Returns the user's criteria, then the plan's. With none at all, the goal is the criterion."""
        planned = numbered(self.intake.criteria, self.plan.acceptance_criteria if self.plan else [])
        return planned or numbered([], [self.intake.primary_goal])

    def may_develop(self, file: str) -> bool:
        if file.startswith(("openspec/", "../")):
            return file.startswith(self.change.folder) and not self.is_evidence(file)
        scope = self.project.write_scope
        roots = [root if root == "." else f"/{root}" for root in scope.allowed_roots]
        return matches(file, roots) and not matches(file, scope.denied_patterns)

    def is_evidence(self, file: str) -> bool:
        return file.startswith(self.change.evidence)
