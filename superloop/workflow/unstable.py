"""Exports what the built-in workflows use beyond the public API. Any release may change it."""

from superloop.model.config_table import ConfigTable
from superloop.model.display import Table
from superloop.model.errors import Problem
from superloop.model.globs import matches
from superloop.model.guarded import SAYS_CHECK, TESTS
from superloop.model.in_repository import ADDS, AT_LEAST, AT_MOST, FREE
from superloop.model.page import BROWSE
from superloop.model.settings import Settings, Word
from superloop.model.text import clip, in_a_row, listing, one_line, plain, worth_saying
from superloop.workflow.definition import StartPlan
from superloop.workflow.options import Flag, Options
from superloop.workflow.role import Command, Notes, TestCommands, Unasked
from superloop.workflow.view import Artifact, Judge, Route, Subtask

__all__ = [
    "ADDS",
    "AT_LEAST",
    "AT_MOST",
    "BROWSE",
    "FREE",
    "SAYS_CHECK",
    "TESTS",
    "Artifact",
    "Command",
    "ConfigTable",
    "Flag",
    "Judge",
    "Notes",
    "Options",
    "Problem",
    "Route",
    "Settings",
    "StartPlan",
    "Subtask",
    "Table",
    "TestCommands",
    "Unasked",
    "Word",
    "clip",
    "in_a_row",
    "listing",
    "matches",
    "one_line",
    "plain",
    "worth_saying",
]
