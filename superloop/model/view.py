"""What a workflow has to show of its own state. Replay builds it, so it is never stored."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Table:
    headings: list[str]
    rows: list[list[str]]


@dataclass
class View:
    tables: dict[str, Table] = field(default_factory=dict)
    """By title, for `status` and `report`."""
