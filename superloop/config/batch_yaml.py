"""Reads a YAML batch with every value as text, because only a setting's type can say what `no` means."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from superloop.model.batch import MAX_BYTES, MAX_RUNS, TOO_MANY_RUNS
from superloop.model.errors import BadInput
from superloop.model.text import one_line

MAX_DEPTH = 16
VALUE_BYTES = 25
"""The bytes that a value counts for besides its text, so that millions of empty ones reach the limit too."""
NOTHING = {"", "~", "null", "Null", "NULL"}
ISSUE_NUMBER = re.compile(r" #\d+")


def read_yaml(text: str, file: str) -> Any:
    try:
        return _Reader(text, file).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadInput(
            f"{file}: line {line} is not valid YAML: {error.problem}. "
            "Indent with spaces, and quote text that holds a colon."
        ) from None
    except yaml.YAMLError as error:
        raise BadInput(f"{file} cannot be read as YAML: {one_line(str(error))}") from None


class _Reader:
    """Builds values from the parser's events, so that a limit is met before the rest is even parsed."""

    def __init__(self, text: str, file: str) -> None:
        self.text, self.file, self.size = text, file, 0
        self.events: Iterator[Any] = yaml.parse(text, yaml.CBaseLoader)
        self.anchors: dict[str, tuple[Any, int]] = {}

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent) and (value := self.value(event, 0)) is not None:
                if found is not None:
                    raise self.fault(event, "a second YAML document starts here. Put all the runs in one")
                found = value
        return found

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.fault(event, f"*{event.anchor} names no anchor. Quote text that starts with *")
            value, size = self.anchors[event.anchor]
            self.grow(event, size)
            return value
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self.fault(event, f"YAML reads {event.tag} as a tag. Quote text that starts with !")
        if depth > MAX_DEPTH:
            raise self.fault(event, f"this is nested more than {MAX_DEPTH} deep")
        before = self.size
        self.grow(event, VALUE_BYTES)
        if isinstance(event, yaml.ScalarEvent):
            value = self.scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self.sequence(depth + 1)
        else:
            value = self.mapping(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - before
        return value

    def scalar(self, event: Any) -> str | None:
        self.grow(event, len(event.value))
        if event.style or event.tag:
            return str(event.value)
        if cut := ISSUE_NUMBER.match(self.text, event.end_mark.index):
            raise self.fault(event, f"YAML drops all from{cut[0]} on as a comment. Quote the text")
        return None if event.value in NOTHING else str(event.value)

    def sequence(self, depth: int) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            if len(items) == MAX_RUNS:
                raise self.fault(event, TOO_MANY_RUNS)
            items.append(self.value(event, depth))
        return items

    def mapping(self, depth: int) -> dict[str, Any]:
        table: dict[str, Any] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            key = self.value(event, depth)
            if not isinstance(key, str):
                raise self.fault(event, "a key must be text. Quote text that starts with { or [")
            if key in table:
                raise self.fault(event, f"{one_line(key, 60)} is set twice")
            table[key] = self.value(next(self.events), depth)
        inherited = table.pop("<<", [])
        for parent in inherited if isinstance(inherited, list) else [inherited]:
            if not isinstance(parent, dict):
                raise self.fault(event, "the << above must name a mapping")
            table = parent | table
        return table

    def grow(self, event: Any, size: int) -> None:
        self.size += size
        if self.size > MAX_BYTES:
            raise self.fault(event, "with its aliases expanded, the batch passes the limit of 50 MB here")

    def fault(self, event: Any, what: str) -> BadInput:
        return BadInput(f"{self.file}: line {event.start_mark.line + 1}: {what}.")
