"""Reads a batch file of any format into plain tables, without interpreting their settings."""

import io
import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from superloop.config.batch_csv import read_csv
from superloop.config.batch_fields import GOAL_KEYS, TITLES, Row, word
from superloop.config.batch_items import Tables, read_items
from superloop.config.batch_markdown import read_checklist
from superloop.config.batch_plans import Plan, ralph_plan, tags_of, task_master_plan
from superloop.config.batch_source import Source
from superloop.config.batch_yaml import read_yaml
from superloop.config.layers import Layer, normalised
from superloop.model.batch import MAX_RUNS, TOO_MANY_RUNS
from superloop.model.config_table import key_of
from superloop.model.errors import BadInput
from superloop.model.text import one_line

TOP_KEYS = {"runs", "defaults", "budget"}


def read_tables(source: Source, keys: Collection[str], lists: Collection[str], tag: str | None) -> Tables:
    """Parses the text. `keys` are an entry's, `lists` are its list keys, and `tag` is task-master's."""
    text, file = source.text, source.name
    match source.suffix:
        case ".yaml" | ".yml":
            return _document(read_yaml(text, file), file, keys, tag)
        case ".json":
            return _document(_json(text, file), file, keys, tag)
        case _ if tag:
            raise _no_tags(file)
        case ".jsonl" | ".ndjson":
            return _bare_list(_counted(_json_lines(text, file), file), file, keys)
        case ".csv" | ".tsv":
            return read_items(_counted(read_csv(text, file, keys, lists), file), file, keys)
        case ".md" | ".markdown":
            hint = " Write each as `- [ ] What to do`, outside code blocks."
            return read_items(_counted(read_checklist(text), file, hint), file, keys)
    raise BadInput(
        f"{file}: a batch file's name ends in .yaml, .json, .jsonl, .csv, .tsv or .md. "
        "Save it as one of those, or give it on stdin."
    )


def _document(document: Any, file: str, keys: Collection[str], tag: str | None) -> Tables:
    may_be_plan = isinstance(document, dict) and TOP_KEYS.isdisjoint(map(key_of, document))
    if may_be_plan and (tags := tags_of(document)):
        return _planned(task_master_plan(tags, file, tag), file, keys)
    if tag:
        raise _no_tags(file)
    if may_be_plan and (plan := ralph_plan(document)):
        return _planned(plan, file, keys)
    if isinstance(document, list):
        return _bare_list(_numbered(document, file), file, keys)
    top = Layer(file, normalised(document, file) if isinstance(document, dict) else {"runs": document})
    for key in sorted(top.values.keys() - TOP_KEYS):
        raise BadInput(
            f"{top.spelled(key)} is not one of runs, defaults and budget, "
            "and the file has no tasks or userStories."
        )
    runs = top.values.get("runs") or []
    if not isinstance(runs, list):
        raise BadInput(f"{file}: expected a list of runs, by itself or under `runs:`.")
    return Tables(_numbered(runs, file), top.values.get("defaults") or {}, top.values.get("budget") or {})


def _no_tags(file: str) -> BadInput:
    return BadInput(f"--tag is for task-master's tasks.json, and {file} has no tags.")


def _planned(plan: Plan, file: str, keys: Collection[str]) -> Tables:
    tables = read_items(_numbered(plan.items, file), file, keys)
    return replace(tables, remarks=plan.remarks + tables.remarks)


def _bare_list(rows: list[Row], file: str, keys: Collection[str]) -> Tables:
    """Reads a list with titles and no goals as a tracker's. Any other must have only an entry's keys."""
    names = {name for _, row in rows if isinstance(row, dict) for name in row}
    if GOAL_KEYS.isdisjoint(map(key_of, names)) and any(word(name) in TITLES for name in names):
        return read_items(rows, file, keys)
    return Tables(rows)


def _numbered(runs: list[Any], file: str) -> list[Row]:
    return _counted(((f"entry {number}", run) for number, run in enumerate(runs, 1)), file)


def _counted(runs: Iterable[Row], file: str, hint: str = "") -> list[Row]:
    taken = list(islice(runs, MAX_RUNS + 1))
    if len(taken) > MAX_RUNS:
        raise BadInput(f"{file}: {TOO_MANY_RUNS}.")
    if not taken:
        raise BadInput(f"{file} has no runs.{hint}")
    return taken


def _json_lines(text: str, file: str) -> Iterator[Row]:
    for number, line in enumerate(io.StringIO(text), 1):
        if line.strip():
            yield f"line {number}", _json(line.rstrip(), file, number)


def _json(text: str, file: str, first_line: int = 1) -> Any:
    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        table: dict[str, Any] = {}
        for key, value in pairs:
            if key in table:
                given = f"{one_line(repr(table[key]), 40)} and {one_line(repr(value), 40)}"
                raise BadInput(f"{file}: {one_line(key, 60)} is set twice, to {given}.")
            table[key] = value
        return table

    try:
        # Numbers stay as typed, as in YAML: a branch may be called 1.10.
        return json.loads(text, object_pairs_hook=once_each, parse_float=str, parse_int=str)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise BadInput(f"{file}: {place} is not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise BadInput(f"{file} is nested too deeply to be a batch.") from None
