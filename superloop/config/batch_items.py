"""Turns the items of a list into a batch's entries, leaving out finished items and foreign fields."""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from superloop.config import batch_fields as f
from superloop.config.batch_fields import Row, fields_of, first, why_skipped, word
from superloop.model.config_table import key_of
from superloop.model.errors import BadInput
from superloop.model.text import listing, one_line

WAITING = "waiting for an item that is put off"
MOST_NAMED = 500


@dataclass(frozen=True)
class Tables:
    runs: list[Row]
    defaults: Any = field(default_factory=dict)
    budget: Any = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    is_foreign: bool = False
    """True for another tool's list, whose items have titles rather than goals."""


@dataclass
class _Item:
    place: str
    table: dict[str, Any]
    name: str
    needs: list[str]
    status: str
    skipped: str
    """The reason not to queue it, if there is one."""


def read_items(rows: list[Row], file: str, keys: Collection[str]) -> Tables:
    """Returns an entry for each open item. `keys` are the keys that an entry may have."""
    for place, row in rows:
        if not isinstance(row, dict):
            raise BadInput(f"{file}: {place}: expected keys with values (got {one_line(repr(row), 60)}).")
    headings = dict.fromkeys(name for _, row in rows for name in row)
    is_foreign = f.GOAL_KEYS.isdisjoint(map(key_of, headings))
    read = f.PROGRESS
    if is_foreign:
        keys, read = {*keys} - f.TRACKERS_KEYS - {"needs"}, f.EVERY_FIELD
    settings = {name for name in headings if key_of(name) in keys}
    ignored = [name for name in headings if name not in settings and word(name) not in read]
    _refuse_near_misses(ignored, file, {*keys, *read.intersection(["description", "status", "dependencies"])})
    make = _foreign_item if is_foreign else _own_item
    items = [
        make(place, {k: v for k, v in row.items() if k in settings}, fields_of(row)) for place, row in rows
    ]
    if is_foreign:
        _refuse_footer(items, file)
        _link_by_id(items, file)
    _skip_those_waiting(items)
    return Tables(_entries(items), remarks=_remarks(items, ignored), is_foreign=is_foreign)


def names_in(written: object) -> list[str]:
    """Lists the names in a value. A CSV cell cannot hold a list, so plain text may hold several."""
    names = written if isinstance(written, list) else re.split(r"[,;\n]", str(written))
    return [*dict.fromkeys(filter(None, (str(name).strip() for name in names)))]


def _refuse_near_misses(ignored: list[str], file: str, known: Collection[str]) -> None:
    for name in ignored:
        if meant := f.near_miss(key_of(name), known):
            raise BadInput(
                f"{file}: {one_line(name, 60)} is not a setting. Did you mean {meant.replace('_', '-')}? "
                "If not, give it a name that is less alike, and it is ignored."
            )


def _own_item(place: str, settings: dict[str, Any], fields: Mapping[str, Any]) -> _Item:
    table = {key: value for key, value in settings.items() if key_of(key) != "needs"}
    needs = names_in(fields.get("needs", []))
    return _Item(place, table, first(fields, ["name"]), needs, first(fields, f.STATUSES), why_skipped(fields))


def _foreign_item(place: str, settings: dict[str, Any], fields: Mapping[str, Any]) -> _Item:
    table, name = settings | {"goal": _goal(fields)}, _name(first(fields, f.IDS))
    # A subtask names its siblings by number, and another task's subtask as 3.2.
    outside = [
        need
        for sub in _subtasks(fields)
        if not why_skipped(sub)
        for need in _dependencies(sub)
        if "." in need
    ]
    needs = [_name(need) for need in _dependencies(fields) + outside]
    return _Item(place, table, name, needs, first(fields, f.STATUSES), why_skipped(fields))


def _dependencies(fields: Mapping[str, Any]) -> list[str]:
    return [need for name in f.DEPENDENCIES for need in names_in(fields.get(name, []))]


def _name(item_id: str) -> str:
    """Returns the name of an item's run. A bare number would be taken for the start of a run's id."""
    return f"task-{item_id}" if item_id[:1].isdigit() else item_id


def _subtasks(fields: Mapping[str, Any]) -> list[dict[str, Any]]:
    listed = fields.get("subtasks", [])
    if not isinstance(listed, list):
        listed = [listed]
    return [fields_of(each) if isinstance(each, dict) else {"title": each} for each in listed]


def _goal(fields: Mapping[str, Any]) -> str:
    steps = []
    for subtask in _subtasks(fields):
        if reason := why_skipped(subtask):
            steps.append(f"- [x] {first(subtask, f.TITLES)} ({reason})")
        else:
            steps.append("- [ ] " + textwrap.indent(_described(subtask), "  ").lstrip())
    return _paragraphs([_described(fields), _labelled("Subtasks", "\n".join(steps))])


def _described(fields: Mapping[str, Any]) -> str:
    labels = dict.fromkeys(f.TITLES, "") | f.TEXTS
    return _paragraphs(_labelled(label, fields[name]) for name, label in labels.items() if name in fields)


def _labelled(label: str, value: object) -> str:
    text = "\n".join(f"- {each}" for each in value) if isinstance(value, list) else str(value).strip()
    return f"{label}:\n{text}" if label and text else text


def _paragraphs(texts: Iterable[str]) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, texts)))


def _skip_those_waiting(items: list[_Item]) -> None:
    """Skips what depends on an item that is put off, because that item's work does not exist yet."""
    dependents = defaultdict(list)
    for item in items:
        for need in item.needs:
            dependents[need].append(item)
    missing = [item for item in items if word(item.skipped) in f.PUT_OFF]
    while missing:
        for item in dependents[missing.pop().name]:
            if not item.skipped:
                item.skipped = WAITING
                missing.append(item)


def _refuse_footer(items: list[_Item], file: str) -> None:
    """Refuses a last row such as `Total`, which would otherwise be given to an agent as a goal."""
    *others, last = items
    if others and all(item.name for item in others) and not (last.name or last.status or last.skipped):
        raise BadInput(
            f"{file}: {last.place}: {one_line(last.table['goal'], 40)!r} is the only item with no id. "
            "Give it one, or remove it if it is a footer."
        )


def _link_by_id(items: list[_Item], file: str) -> None:
    """Names each run after its item, and turns the need for a subtask into a need for its task.

    An id that repeats is an error only if something depends on it.
    """
    ids = Counter(item.name for item in items)
    for item in items:
        if item.name and ids[item.name] == 1:
            item.table["name"] = item.name
        tasks = (need if need in ids else need.partition(".")[0] for need in item.needs)
        item.needs = [need for need in dict.fromkeys(tasks) if need != item.name]
        for need in item.needs:
            if ids[need] != 1 and not item.skipped:
                raise BadInput(
                    f"{file}: {item.place}: depends on {one_line(need.removeprefix('task-'), 100)}, "
                    f"but {ids[need] or 'no'} items have that id."
                )


def _entries(items: list[_Item]) -> list[Row]:
    queued = [item for item in items if not item.skipped]
    gone = {item.name for item in items} - {item.name for item in queued}
    return [(item.place, item.table | {"needs": [n for n in item.needs if n not in gone]}) for item in queued]


def _remarks(items: list[_Item], ignored: list[str]) -> list[str]:
    remarks = []
    if skipped := [item.skipped for item in items if item.skipped]:
        remarks.append(f"Skipped {len(skipped):,} of {len(items):,}: {_tally(skipped)}.")
    if statuses := [item.status for item in items if item.status and not item.skipped]:
        remarks.append(f"Taken as open: {_tally(statuses)}.")
    if ignored:
        remarks.append(f"Ignored these columns: {listing(ignored, MOST_NAMED)}.")
    return remarks


def _tally(statuses: list[str]) -> str:
    return listing([f"{count:,} {status}" for status, count in Counter(statuses).most_common()], 20)
