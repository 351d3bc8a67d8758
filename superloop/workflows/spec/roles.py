"""Defines the seven agent roles of the `spec` workflow."""

from dataclasses import replace
from pathlib import Path

from superloop.workflow import Role
from superloop.workflows.spec.answers import Development, Evaluation, Inspection, Plan, Project, Result, Split

HERE = Path(__file__).parent

INIT = Role("execute-init", HERE / "execute-init.md.j2", Project, time_limit=180)
EVALUATION = Role("evaluation", HERE / "evaluation.md.j2", Evaluation, time_limit=120)
PERFECT = Role("taskPerfect", HERE / "task-perfect.md.j2", Plan, time_limit=180)
SPLIT = Role("taskSplit", HERE / "task-split.md.j2", Split, time_limit=120)
DEV = Role("execute-dev", HERE / "execute-dev.md.j2", Development, writes=True, time_limit=600)
# It writes only evidence, but a read-only agent can run no command.
TEST = Role("execute-test", HERE / "execute-test.md.j2", Inspection, writes=True, time_limit=300)
RESULT = Role(
    "result-agent",
    HERE / "result-agent.md.j2",
    Result,
    reviews=True,
    approves=lambda result: result.decision == "accept",
    time_limit=180,
)
RESULT_AGAIN = replace(RESULT, template=HERE / "result-again.md.j2")

MAIN, GATE, ARCHIVE = "main", "verify-gate", "archive"
"""The route log's names for the stages that code carries out, rather than an agent."""
