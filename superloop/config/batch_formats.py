"""Reads a YAML, JSON or CSV batch file into plain tables, without interpreting their keys."""

import io
import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from superloop.config.batch_csv import read_csv
from superloop.config.batch_yaml import read_yaml
from superloop.config.layers import Layer, normalised
from superloop.model.batch import MAX_BYTES, MAX_RUNS, TOO_MANY_RUNS
from superloop.model.errors import BadInput
from superloop.model.text import one_line


@dataclass(frozen=True)
class Tables:
    runs: list[tuple[str, Any]]
    """The table of each run, after its place in the file (such as `row 3`)."""
    defaults: Any = field(default_factory=dict)
    budget: Any = field(default_factory=dict)


def read_tables(path: Path, lists: Collection[str]) -> Tables:
    text, file = read_text(path, MAX_BYTES), str(path)
    match path.suffix.lower():
        case ".yaml" | ".yml":
            return _document(read_yaml(text, file), file)
        case ".json":
            return _document(_json(text, file), file)
        case ".jsonl" | ".ndjson":
            return Tables(_counted(_json_lines(text, file), file))
        case ".csv" | ".tsv":
            return Tables(_counted(read_csv(text, file, lists), file))
    raise BadInput(f"{file}: a batch file's name ends in .yaml, .json, .jsonl, .csv or .tsv.")


def read_text(path: Path, most: int) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(most + 1)
        if len(data) > most:
            raise BadInput(f"{path} is larger than the limit of {most // 1_000_000} MB.")
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet: CSV UTF-8).") from None


def _document(document: Any, file: str) -> Tables:
    top = Layer(file, normalised(document, file) if isinstance(document, dict) else {"runs": document})
    for key in sorted(top.values.keys() - {"runs", "defaults", "budget"}):
        raise BadInput(f"{top.spelled(key)} is not one of runs, defaults and budget.")
    runs = top.values.get("runs") or []
    if not isinstance(runs, list):
        raise BadInput(f"{file}: expected a list of runs, by itself or under `runs:`.")
    placed = ((f"entry {number}", run) for number, run in enumerate(runs, 1))
    return Tables(_counted(placed, file), top.values.get("defaults") or {}, top.values.get("budget") or {})


def _counted(runs: Iterable[tuple[str, Any]], file: str) -> list[tuple[str, Any]]:
    taken = list(islice(runs, MAX_RUNS + 1))
    if len(taken) > MAX_RUNS:
        raise BadInput(f"{file}: {TOO_MANY_RUNS}.")
    if not taken:
        raise BadInput(f"{file} has no runs.")
    return taken


def _json_lines(text: str, file: str) -> Iterator[tuple[str, Any]]:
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
