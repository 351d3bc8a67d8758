"""Lays out a batch's dependencies: each run is one column to the right of the last that it needs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

WIDTH, HEIGHT, ACROSS, DOWN = 170, 42, 220, 54


@dataclass(frozen=True)
class Graph:
    corners: dict[str, tuple[int, int]]
    """The top left corner of each run's box."""
    edges: list[str]
    """The SVG path from each run to one that needs it."""
    width: int
    height: int


def laid_out(needs: Mapping[str, Sequence[str]]) -> Graph:
    """Places the runs and their edges. Runs that neither need nor are needed are left out."""
    linked = {run: [need for need in own if need in needs] for run, own in needs.items()}
    needed = {need for own in linked.values() for need in own}
    columns: dict[str, int] = {}
    for run in TopologicalSorter(
        {run: own for run, own in linked.items() if own or run in needed}
    ).static_order():
        columns[run] = max((columns[need] + 1 for need in linked[run]), default=0)
    corners: dict[str, tuple[int, int]] = {}
    filled: Counter[int] = Counter()
    for column in sorted({*columns.values()}):
        members = [run for run in needs if columns.get(run) == column]
        for run in sorted(
            members, key=lambda each: min((corners[need][1] for need in linked[each]), default=0)
        ):
            corners[run] = (2 + column * ACROSS, 2 + filled[column] * DOWN)
            filled[column] += 1
    edges = [_curve(corners[need], corners[run]) for run in corners for need in linked[run]]
    return Graph(
        corners, edges, (len(filled) - 1) * ACROSS + WIDTH + 4, max(filled.values(), default=0) * DOWN
    )


def _curve(start: tuple[int, int], end: tuple[int, int]) -> str:
    x1, y1, x2, y2 = start[0] + WIDTH, start[1] + HEIGHT // 2, end[0] - 3, end[1] + HEIGHT // 2
    return f"M{x1} {y1}C{x1 + 25} {y1} {x2 - 25} {y2} {x2} {y2}"
