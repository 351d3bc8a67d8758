"""The API for writing a workflow. The built-in workflows import nothing else of superloop."""

from superloop.model.checks import CheckReport, CheckResult
from superloop.model.config_table import ConfigTable
from superloop.model.display import Remark, Table
from superloop.model.errors import Problem
from superloop.model.globs import matches
from superloop.model.guarded import SAYS_CHECK, TESTS
from superloop.model.page import BROWSE
from superloop.model.question import Choice, Question
from superloop.model.settings import Settings, Word
from superloop.model.status import Evidence
from superloop.model.text import clip, in_a_row, listing, one_line, plain, worth_saying
from superloop.workflow.definition import StartPlan, Workflow
from superloop.workflow.flow import Flow
from superloop.workflow.options import Flag, Options
from superloop.workflow.project_tests import ProjectTests
from superloop.workflow.requests import Outcome
from superloop.workflow.role import Answer, Notes, Role, TestCommands, Unasked
from superloop.workflow.verdict import Verdict
from superloop.workflow.view import Artifact, Judge, Route, Subtask
from superloop.workflow.workdir import Workdir

__all__ = [
    "BROWSE",
    "SAYS_CHECK",
    "TESTS",
    "Answer",
    "Artifact",
    "CheckReport",
    "CheckResult",
    "Choice",
    "ConfigTable",
    "Evidence",
    "Flag",
    "Flow",
    "Judge",
    "Notes",
    "Options",
    "Outcome",
    "Problem",
    "ProjectTests",
    "Question",
    "Remark",
    "Role",
    "Route",
    "Settings",
    "StartPlan",
    "Subtask",
    "Table",
    "TestCommands",
    "Unasked",
    "Verdict",
    "Word",
    "Workdir",
    "Workflow",
    "clip",
    "in_a_row",
    "listing",
    "matches",
    "one_line",
    "plain",
    "worth_saying",
]
