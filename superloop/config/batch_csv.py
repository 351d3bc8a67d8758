"""Reads a CSV batch as spreadsheets save it: with any of three separators, and perhaps a title on top."""

import csv
import io
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from typing import Any

from superloop.model.batch import MAX_BYTES
from superloop.model.config_table import key_of
from superloop.model.errors import BadInput
from superloop.model.text import one_line

# The first is in no file: with a single column, a comma is part of the goal.
SEPARATORS = "\x1f,;\t"
HEADER_WITHIN = 20


def read_csv(text: str, file: str, lists: Collection[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields each row's place and filled cells. A cell in a `lists` column holds one item a line."""
    csv.field_size_limit(MAX_BYTES)
    separator, number, header = _header(text, file)
    for key in filter(None, header):
        if header.count(key) > 1:
            raise BadInput(f"{file}: there are two {key} columns. Keep one, with an item a line in a cell.")
    try:
        for cells in islice(_rows(text, separator, strict=True), number, None):
            number += 1
            filled = {
                key: cell.strip() for key, cell in zip_longest(header, cells, fillvalue="") if cell.strip()
            }
            if "" in filled:
                raise BadInput(
                    f"{file}: row {number}: {one_line(filled[''], 40)!r} is under no heading. "
                    f"Name its column, or quote the cell that holds {separator!r}."
                )
            if filled:
                yield f"row {number}", {k: _items(cell) if k in lists else cell for k, cell in filled.items()}
    except csv.Error as error:
        raise BadInput(f"{file}: row {number + 1} has a quote out of place ({error}).") from None


def _header(text: str, file: str) -> tuple[str, int, list[str]]:
    """Returns the separator, row number and keys of the widest early row that has a goal column."""
    found = []
    for separator in SEPARATORS:
        with suppress(csv.Error):
            for number, cells in enumerate(islice(_rows(text, separator, strict=False), HEADER_WITHIN), 1):
                keys = [key_of(cell) for cell in cells]
                if {"goal", "goal_file"} & {*keys}:
                    found.append((separator, number, keys))
    if not found:
        raise BadInput(f"{file} has no header row with a goal column, such as: name,goal,check")
    return max(found, key=lambda header: len(header[2]))


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _items(cell: str) -> list[str]:
    return [line for line in cell.splitlines() if line.strip()]
