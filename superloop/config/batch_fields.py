"""Says what the fields of other tools' lists mean, and which of their values mark an item as done."""

import difflib
import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any

Row = tuple[str, Any]
"""The table of an entry or an item, after its place in the file (such as `row 3`)."""

GOAL_KEYS = {"goal", "goal_file"}
TRACKERS_KEYS = {"name", "priority", "deadline", "reviewer", "iterations", "language", "roles", "topic"}
"""These settings share their names with trackers' fields, where they mean something else."""

# From here on, a field's name and a status are spelled as `word` returns them.
TITLES = ("summary", "title", "subject", *(f"title{depth}" for depth in range(1, 10)))
TEXTS = {
    "description": "",
    "body": "",
    "reprosteps": "Steps to reproduce",
    "details": "Details",
    "acceptancecriteria": "Acceptance criteria",
    "customfieldacceptancecriteria": "Acceptance criteria",
    "teststrategy": "Test strategy",
    "notes": "Notes",
    "partof": "Part of",
}
"""The fields that follow the title in a goal, each with its label."""
IDS = ("issuekey", "key", "iid", "number", "id", "issueid")
DEPENDENCIES = ("needs", "dependencies", "dependson")
STATUSES = ("status", "state", "statuscategory", "resolution")
DONE_FLAGS = ("done", "passes", "completed", "resolved", "closed", "closedat", "closedatutc", "canceled")
PROGRESS = {*STATUSES, *DONE_FLAGS}
EVERY_FIELD = {*TITLES, *TEXTS, *IDS, *DEPENDENCIES, *PROGRESS, "subtasks"}

YES = {"true", "yes", "y", "x", "1", "✓", "✔", "✅", "☑"}
DONE = {"done", "ticked", "closed", "resolved", "complete", "completed", "finished", "fixed", "merged"}
DONE |= {"released", "shipped", "review", "inreview"}
DROPPED = {"cancelled", "canceled", "duplicate", "rejected", "removed", "wontdo", "wontfix", "notplanned"}
PUT_OFF = {"deferred", "onhold"}
DATE = re.compile(r"\d+[-/. ]\w+[-/. ]\d+|\w+ \d+,? \d{4}")


@lru_cache(4096)
def word(written: str) -> str:
    """Keeps only letters and digits, so that `Test Strategy` and `testStrategy` are the same."""
    return re.sub(r"[\W_]", "", written.lower())


def fields_of(table: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the values that are filled in, by the `word` of their names."""
    return {word(name): value for name, value in table.items() if value not in (None, "", [], {})}


def first(fields: Mapping[str, Any], names: Collection[str]) -> str:
    """Returns the text of the first of these fields that is filled in."""
    return next((str(fields[name]).strip() for name in names if name in fields), "")


def why_skipped(fields: Mapping[str, Any]) -> str:
    """Returns the status that keeps an item from being queued, or nothing if the item is open."""
    for name in STATUSES:
        status = word(str(fields.get(name, "")))
        if status in DONE or status in DROPPED or status in PUT_OFF:
            return str(fields[name]).strip().lower()
    for name in DONE_FLAGS:
        flag = str(fields.get(name, "")).strip().lower()
        if flag in YES or flag in DONE or DATE.search(flag[:40]):
            return "done"
    return ""


def near_miss(key: str, known: Collection[str]) -> str | None:
    """Returns the known key that `key` looks like a slip for. `chek` is one, but `notes` is not `needs`."""
    if "depend" in key and "needs" in known:
        return "needs"
    shuffled = [each for each in known if sorted(each) == sorted(key) and each[0] == key[0]]
    return next(iter(difflib.get_close_matches(key, known, 1, cutoff=0.8) or shuffled), None)
