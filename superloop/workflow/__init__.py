"""The API for writing a workflow. Later releases keep what docs/own-workflows.md lists of it."""

from superloop.model.checks import CheckReport, CheckResult
from superloop.model.display import Remark
from superloop.model.family import Child
from superloop.model.question import Choice, Question
from superloop.model.status import Evidence
from superloop.workflow.definition import Workflow
from superloop.workflow.flow import Flow
from superloop.workflow.project_tests import ProjectTests
from superloop.workflow.requests import Outcome
from superloop.workflow.role import Answer, Role
from superloop.workflow.verdict import Verdict
from superloop.workflow.workdir import Workdir

__all__ = [
    "Answer",
    "CheckReport",
    "CheckResult",
    "Child",
    "Choice",
    "Evidence",
    "Flow",
    "Outcome",
    "ProjectTests",
    "Question",
    "Remark",
    "Role",
    "Verdict",
    "Workdir",
    "Workflow",
]
