"""Defines what a workflow shows of its state. It is stored with the run, so `status` runs no workflow."""

from superloop.model.stored import Stored


class Table(Stored):
    headings: list[str]
    rows: list[list[str]] = []


class Display(Stored):
    tables: dict[str, Table] = {}
    """The tables of `status` and `report`, by title."""
    folded: list[str] = []
    """Each of these folders is listed as one entry among the changed files."""
    asks_about_branch: bool = False
    """If true, a person who follows the run to its end is asked to merge, keep or delete its branch."""
