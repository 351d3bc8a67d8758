"""Reads a batch file into goals with their settings. One mistake refuses the whole file."""

import graphlib
import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, get_origin

from pydantic import BaseModel

from superloop.config.batch_formats import read_tables
from superloop.config.batch_items import names_in
from superloop.config.batch_source import read_source, read_text
from superloop.config.caller import Caller, require_usable
from superloop.config.home import Home
from superloop.config.layers import Layer, keys_of, merged, normalised
from superloop.config.load import UNATTENDED, config_file, run_keys, settings_reader
from superloop.model.batch import MAX_BYTES, BatchFile, Budget, Entry
from superloop.model.errors import BadInput
from superloop.model.settings import MAX_GOAL_BYTES, URL, Settings, Text, Texts
from superloop.model.text import listing, one_line
from superloop.workflow.snapshot import is_file


class _NotSettings(BaseModel):
    goal: str | None = None
    goal_file: Text | None = None
    config: Text | None = None
    needs: Texts = []


PATH_KEYS = ("target", "runs_dir", "goal_file", "config")
LIST_KEYS = {
    field.alias or name: name
    for name, field in Settings.model_fields.items()
    if get_origin(field.annotation) is list
}


@dataclass(frozen=True)
class BatchAsRead(BatchFile):
    remarks: list[str]
    """What the submitter should know about the reading, such as what was skipped."""


def read_batch(
    file: Path | BinaryIO,
    home: Home,
    caller: Caller,
    options: dict[str, Any] | None = None,
    tag: str | None = None,
) -> BatchAsRead:
    """Reads a file or stdin. `options` are those of `start`, and stand between an entry and `defaults`."""
    entry_keys = run_keys() | keys_of(_NotSettings) | {"dir"}
    given, folder = _options(options or {}, caller), caller.folder
    if isinstance(file, Path):
        file = caller.absolute(file)
        folder = file.parent
    source = read_source(file)
    tables = read_tables(source, entry_keys, LIST_KEYS, tag)
    budget = merged(Budget, [_layer(tables.budget, f"{source.name}: budget", keys_of(Budget), folder)])
    defaults = _layer(tables.defaults, f"{source.name}: defaults", entry_keys - {"name", "needs"}, folder)
    common = [defaults, _with_lists_of(merged(Settings, [defaults]), given)]
    shared, shared_size = merged(Settings, common), len(repr(defaults.values | given.values))
    target = folder
    if tables.is_foreign and isinstance(file, Path):
        # Tools keep their lists in folders of their own, and an export lands among the downloads.
        target = next((above for above in file.parents if (above / ".git").exists()), caller.folder)
    settings_of = settings_reader(home, caller, UNATTENDED | {"target": str(target)})
    entries, size = [], 0
    for place, table in tables.runs:
        own = _layer(table, f"{source.name}: {place}", entry_keys, folder)
        asked, where = merged(_NotSettings, [*common, own]), str(own.source)
        goal = _goal(own, asked)
        size += len(goal) + shared_size
        if size > MAX_BYTES:
            raise BadInput(f"{where}: with its defaults and goals, the batch passes the limit of 50 MB here.")
        config = Path(asked.config) if asked.config else None
        settings = settings_of([*common, _with_lists_of(shared, own)], config)
        entries.append(Entry(goal, settings, names_in(own.values.get("needs", [])), where))
    _refuse_bad_needs(entries)
    remarks = tables.remarks
    if tables.is_foreign and "target" not in given.values and entries:
        targets = listing([*dict.fromkeys(entry.settings.target for entry in entries)])
        remarks = [*remarks, f"The target is {targets}. --target names another."]
    return BatchAsRead(entries, budget, remarks)


def _options(options: dict[str, Any], caller: Caller) -> Layer:
    known = run_keys() | {"config"}
    Layer("options", normalised(options, "options")).refuse_unknown(known)
    given = {key: value for key, value in options.items() if value not in (None, [], ())}
    if "name" in given:
        raise BadInput("--name is for one run. Name a batch's runs in its file.")
    if "config" in given:
        given["config"] = str(config_file(caller, given["config"]) or "")
    return _layer(given, "options", known, caller.folder)


def _layer(table: Any, where: str, known: Collection[str], folder: Path) -> Layer:
    """Turns a table into a layer, dropping its empty keys and making its paths start at `folder`."""
    if not isinstance(table, dict):
        raise BadInput(f"{where}: expected keys with values (got {one_line(repr(table), 60)}).")
    written = normalised(table, where)
    if isinstance(name := written.get("name"), str) and name:
        where = f"{where} ({one_line(name, 100)})"
    Layer(where, written).refuse_unknown(known)
    values = {key: value for key, value in written.items() if value not in (None, "")}
    for one, other in (("dir", "target"), ("goal", "goal_file")):
        if one in values and other in values:
            raise BadInput(f"{where}: give {one} or {other.replace('_', '-')}, not both.")
    if "dir" in values:
        values["target"] = values.pop("dir")
    for key in [*PATH_KEYS, *(["workflow"] if is_file(values.get("workflow")) else [])]:
        if isinstance(given := values.get(key), str):
            given = given.strip()
            is_url = key == "target" and URL.fullmatch(given)
            if not is_url:
                require_usable(given, folder, Layer(where, values).spelled(key))
            path = os.path.join(folder, os.path.expanduser(given))
            if not is_url or os.path.isdir(path):
                values[key] = path
    return Layer(where, values)


def _with_lists_of(shared: Settings, own: Layer) -> Layer:
    """Puts the items of the lists that `shared` sets before those of the same lists in `own`."""
    both = [key for key in own.values if LIST_KEYS.get(key) in shared.model_fields_set]
    if not both:
        return own
    added = merged(Settings, [own])
    joined = {key: [*getattr(shared, LIST_KEYS[key]), *getattr(added, LIST_KEYS[key])] for key in both}
    return Layer(own.source, own.values | joined)


def _goal(own: Layer, asked: _NotSettings) -> str:
    goal, where = asked.goal or "", own.source
    if asked.goal_file and "goal" not in own.values:
        try:
            goal = read_text(Path(asked.goal_file), MAX_GOAL_BYTES)
        except BadInput as error:
            raise BadInput(f"{where}: goal-file: {error}") from None
    if not goal.strip():
        raise BadInput(f"{where}: goal is missing. Say what should be done.")
    if len(goal.encode(errors="replace")) > MAX_GOAL_BYTES:
        raise BadInput(f"{where}: goal is longer than 1 MB. Put the material in the target and refer to it.")
    return goal.strip()


def _refuse_bad_needs(entries: list[Entry]) -> None:
    named: dict[str, Entry] = {}
    for entry in entries:
        if (name := entry.settings.name) and named.setdefault(name, entry) is not entry:
            raise BadInput(f"{entry.where}: name is taken already, by {named[name].where}.")
    for entry in entries:
        for need in entry.needs:
            if need == entry.settings.name:
                raise BadInput(f"{entry.where}: needs itself.")
            if need not in named:
                raise BadInput(f"{entry.where}: needs {one_line(need, 100)}, but no entry has that name.")
    try:
        graphlib.TopologicalSorter({name: entry.needs for name, entry in named.items()}).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][:0:-1]
        raise BadInput(f"{named[cycle[0]].where}: needs go round in a cycle: {listing(cycle)}.") from None
