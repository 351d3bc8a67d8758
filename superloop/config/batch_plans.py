"""Finds the items in the plans of other agent tools: ralph's `prd.json` and task-master's `tasks.json`."""

import math
from dataclasses import dataclass, field
from typing import Any

from superloop.config.batch_fields import DEPENDENCIES, IDS, fields_of, first, why_skipped, word
from superloop.model.errors import BadInput
from superloop.model.text import listing, one_line

DEFAULT_TAG = "master"


@dataclass(frozen=True)
class Plan:
    items: list[Any]
    remarks: list[str] = field(default_factory=list)


def ralph_plan(document: dict[str, Any]) -> Plan | None:
    """Returns the stories by priority. Each open one needs the one before, as ralph builds on one branch."""
    fields = fields_of(document)
    stories = fields.get("userstories")
    if not isinstance(stories, list):
        return None
    if not all(isinstance(story, dict) for story in stories):
        return Plan(stories)
    is_linked = any(word(name) in DEPENDENCIES for story in stories for name in story)
    whole = first(fields, ["description"])
    items, before = [], ""
    for number, story in enumerate(sorted(stories, key=_priority), 1):
        own = fields_of(story)
        item = {name: value for name, value in story.items() if word(name) not in ("priority", "id")}
        item |= {"id": first(own, IDS) or f"story-{number}", "part of": whole}
        if not is_linked and not why_skipped(own):
            item["dependencies"], before = [before], item["id"]
        items.append(item)
    unused = [name for name in document if word(name) not in ("userstories", "description")]
    return Plan(items, [f"Ignored these keys: {listing(unused)}."] if unused else [])


def _priority(story: dict[str, Any]) -> float:
    try:
        return float(first(fields_of(story), ["priority"]))
    except ValueError:
        return math.inf


def tags_of(document: dict[str, Any]) -> dict[str, list[Any]]:
    """Returns task-master's tasks by tag. Its older files have no tags, and count as the default one."""
    tables = {DEFAULT_TAG: document} | document
    return {
        tag: tasks
        for tag, table in tables.items()
        if isinstance(table, dict) and isinstance(tasks := fields_of(table).get("tasks"), list)
    }


def task_master_plan(tags: dict[str, list[Any]], file: str, tag: str | None) -> Plan:
    """Returns the tasks of one tag, because each tag has its own ids and is usually for its own branch."""
    tag = tag or (DEFAULT_TAG if len(tags) > 1 else next(iter(tags)))
    others = [each for each in tags if each != tag]
    if tag not in tags:
        raise BadInput(
            f"{file} has no tasks tagged {one_line(tag, 60)}. Choose with --tag: {listing(others, 50)}."
        )
    if not others:
        return Plan(tags[tag])
    return Plan(tags[tag], [f"Read the tag {one_line(tag, 60)}. --tag reads another: {listing(others, 50)}."])
