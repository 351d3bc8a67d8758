"""Defines what a workflow shows of its state. It is stored with the run, so `status` runs no workflow."""

from enum import StrEnum

from pydantic import JsonValue

from superloop.model.stored import Stored


class Remark(StrEnum):
    """The kinds of remark, which are things for the user to know that did not hold the work back."""

    UNCHECKED = "Untested"
    DECISION = "Decided"
    ASSUMPTION = "Assumed"
    RISK = "Risk"
    SUGGESTION = "Advice"


class Table(Stored):
    headings: list[str]
    rows: list[list[str]] = []


class Display(Stored):
    tables: dict[str, Table] = {}
    """The tables of `status` and `report`, by title."""
    remarks: dict[str, list[str]] = {}
    """The remarks of each kind. The keys are the values of `Remark`."""
    handover: JsonValue = None
    """What the workflow leaves for a retry of the run."""
    folded: list[str] = []
    """Each of these folders is listed as one entry among the changed files."""
    asks_about_branch: bool = False
    """If true, a person who follows the run to its end is asked to merge, keep or delete its branch."""
