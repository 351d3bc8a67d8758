"""Reads a CSV batch as spreadsheets save it: with any of three separators, and perhaps a title on top."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

from superloop.config.batch_fields import EVERY_FIELD, GOAL_KEYS, TITLES, Row, word
from superloop.model.batch import MAX_BYTES
from superloop.model.config_table import key_of
from superloop.model.errors import BadInput
from superloop.model.text import one_line

# The first is in no file: with a single column, a comma is part of the goal.
SEPARATORS = "\x1f,;\t"
HEADER_WITHIN = 20
NUMBER_KEYS = {
    *("max_cost", "max_calls", "max_output_mb", "iterations", "check_retries", "pass_score", "repeats"),
    *("call_timeout", "check_timeout", "deadline", "stall", "git_stall", "probe_every", "snapshot_interval"),
}
DECIMAL_COMMA = re.compile(r"\$?\d+,\d+ *[a-zA-Z]*")
THOUSANDS = re.compile(r"\$?[1-9]\d{0,2},\d{3}(?!\d)")


@dataclass(frozen=True)
class _Header:
    separator: str
    number: int
    names: list[str]


def read_csv(text: str, file: str, keys: Collection[str], lists: Collection[str]) -> Iterator[Row]:
    """Yields each row's place and filled cells. A cell in a `lists` column holds one item a line."""
    csv.field_size_limit(MAX_BYTES)
    header = _header(text, file, keys)
    columns = [(name, key_of(name)) for name in header.names]
    for key, count in Counter(key for _, key in columns).items():
        if count > 1 and key in keys:
            raise BadInput(f"{file}: there are two {key} columns. Keep one, with an item a line in a cell.")
    number = header.number
    try:
        for cells in islice(_rows(text, header.separator, strict=True), number, None):
            number += 1
            where, row = f"{file}: row {number}", dict[str, Any]()
            _refuse_shifted_cells(cells, header, keys, where)
            for (name, key), cell in zip(columns, map(str.strip, cells), strict=False):
                if cell and name in row:
                    row[name] += f"\n{cell}"
                elif cell:
                    row[name] = _value(cell, key, lists, where)
            if row:
                yield f"row {number}", row
    except csv.Error as error:
        raise BadInput(f"{file}: row {number + 1} has a quote out of place ({error}).") from None


def _refuse_shifted_cells(cells: list[str], header: _Header, keys: Collection[str], where: str) -> None:
    """Refuses a row in which an unquoted separator may have pushed text into the wrong column."""
    mend = f"quote the cell that holds {header.separator!r}."
    filled = [
        (name, cell.strip()) for name, cell in zip_longest(header.names, cells, fillvalue="") if cell.strip()
    ]
    for name, cell in filled:
        if not key_of(name):
            raise BadInput(f"{where}: {one_line(cell, 40)!r} is under no heading. Name its column, or {mend}")
    # A setting would refuse text that was pushed into it, but a column of remarks takes anything.
    if len(cells) > len(header.names) and any(key_of(name) not in keys for name, _ in filled):
        raise BadInput(
            f"{where} has more cells than the header. Remove the last {header.separator!r}, or {mend}"
        )


def _value(cell: str, key: str, lists: Collection[str], where: str) -> str | list[str]:
    if key in lists:
        return [line for line in cell.splitlines() if line.strip()]
    if key not in NUMBER_KEYS or not DECIMAL_COMMA.fullmatch(cell):
        return cell
    decimal = cell.replace(",", ".")
    if THOUSANDS.match(cell):
        raise BadInput(
            f"{where}: {key.replace('_', '-')}: {cell} can be read in two ways. "
            f"Write {cell.replace(',', '')} or {decimal}."
        )
    return decimal


def _header(text: str, file: str, keys: Collection[str]) -> _Header:
    """Finds the widest early row with a goal column, unless a tracker's header comes before it."""

    def known(header: _Header) -> int:
        return sum(key_of(name) in keys or word(name) in EVERY_FIELD for name in header.names)

    rows = []
    for separator in SEPARATORS:
        with suppress(csv.Error):
            for number, cells in enumerate(islice(_rows(text, separator, strict=False), HEADER_WITHIN), 1):
                rows.append(_Header(separator, number, [cell.strip() for cell in cells]))
    with_goal = [row for row in rows if not GOAL_KEYS.isdisjoint(map(key_of, row.names))]
    with_title = [row for row in rows if any(word(name) in TITLES for name in row.names)]
    ours = max(with_goal, key=lambda row: len(row.names), default=None)
    theirs = max(with_title, key=lambda row: (known(row), len(row.names)), default=None)
    if ours and theirs and theirs.number < ours.number and known(theirs) > known(ours):
        return theirs
    if header := ours or theirs:
        return header
    raise BadInput(
        f"{file} has no header row with a goal column, or a Summary or Title column, such as: name,goal,check"
    )


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
