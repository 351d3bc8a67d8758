"""Finds the tests that live inside source files, and puts a file's earlier ones back around its new code.

It knows Python's doctests and test classes, Rust's test modules and doctests, and vitest's in-source blocks.
"""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import NamedTuple

EXAMPLE = re.compile(r">>> .*(?:\n(?![ \t]*>>> )[ \t]*\S.*)*|^[ \t]*//[/!] ?```(?s:.*?)```", re.MULTILINE)
"""Matches a doctest with its expected output, in Python's form or Rust's."""
RUST_TESTS = re.compile(
    r"^[ \t]*(?:#\[.*\]\s*)*#\[(?:cfg\(test\)|[\w:]*test(?:\(.*\))?)\]\s*(?:#\[.*\]\s*)*"
    r"(?:pub\S* |async )*((?:mod|fn) \w+)[^{;]*\{",
    re.MULTILINE,
)
RUST_ITEM = re.compile(
    r"^((?:[ \t]*///.*\n)*)(?:[ \t]*#\[.*\n)*[ \t]*(?:pub\S* |async |const |unsafe )*"
    r"((?:fn|struct|enum|trait|type|mod|macro_rules!) \w+)",
    re.MULTILINE,
)
RUST_HEADER = re.compile(r"(?:^//!.*\n)+", re.MULTILINE)
VITEST = re.compile(r"^if \((import\.meta\.vitest)\) *\{", re.MULTILINE)
BRACE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\br(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|([{}])""", re.DOTALL
)


class Place(NamedTuple):
    """A part of a file that holds tests, or could."""

    key: str
    start: int
    end: int
    has_tests: bool
    stands_alone: bool = False
    """True if it needs nothing around it, as documentation needs what it documents."""


def with_old_tests(file: str, before: str, after: str) -> str:
    """Returns the text `after`, with the inline tests of `before` in place of its own."""
    if not (find := FINDERS.get(PurePath(file).suffix)) or not after:
        return after
    now = _by_key(find(after))
    edits = []
    for key, old in _by_key(find(before)).items():
        text = before[old.start : old.end]
        if not old.has_tests or (key not in now and not old.stands_alone):
            continue
        if new := now.get(key):
            if old.stands_alone or not keeps_examples(text, after[new.start : new.end]):
                edits.append((new.start, new.end, text))
        else:
            edits.append((len(after), len(after), f"\n{text}\n"))
    for start, end, text in sorted(edits, reverse=True):
        after = after[:start] + text + after[end:]
    return after


def may_hold_tests(file: str) -> bool:
    return PurePath(file).suffix in FINDERS


def keeps_examples(before: str, after: str) -> bool:
    """Returns True if a text has examples, and they still come first. Its prose may have changed."""
    old, new = (
        [" ".join(each.split()).removesuffix('"""').strip() for each in EXAMPLE.findall(text)]
        for text in (before, after)
    )
    return bool(old) and new[: len(old)] == old


def _by_key(places: Iterator[Place]) -> dict[tuple[str, int], Place]:
    """Numbers the places that share a key, and leaves out those that lie inside a test."""
    found, seen, covered = {}, Counter[str](), 0
    for place in sorted(places, key=lambda place: (place.start, not place.stands_alone)):
        if place.start >= covered:
            seen[place.key] += 1
            found[place.key, seen[place.key]] = place
            covered = place.end if place.stands_alone else covered
    return found


def _python(text: str) -> Iterator[Place]:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text.removeprefix("\ufeff"))
    except (SyntaxError, ValueError, RecursionError):
        return
    starts = [0, *(match.end() for match in re.finditer(r"\r\n?|\n", text)), len(text)]
    for node in module.body:
        if key := _python_test(node):
            yield Place(key, starts[_first_line(node) - 1], starts[node.end_lineno or 0], True, True)
    for key, owner in _documentable("", module):
        first, docstring = owner.body[0], ast.get_docstring(owner)
        if first.lineno > getattr(owner, "lineno", 0):
            start = starts[_first_line(first) - 1]
            end = start if docstring is None else starts[first.end_lineno or 0]
            yield Place(f"doc {key}", start, end, ">>>" in (docstring or ""))


Documentable = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


def _documentable(name: str, owner: Documentable) -> Iterator[tuple[str, Documentable]]:
    if owner.body:
        yield name, owner
    for node in owner.body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            yield from _documentable(f"{name}.{node.name}", node)


def _python_test(node: ast.stmt) -> str | None:
    """Returns the name of a top-level statement that is a test."""
    if isinstance(node, ast.ClassDef) and any("TestCase" in ast.unparse(base) for base in node.bases):
        return node.name
    asserts = any(isinstance(inner, ast.Assert) for inner in ast.walk(node))
    if asserts and isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name.lower().startswith("test"):
        return node.name
    return None


def _first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])


def _rust(text: str) -> Iterator[Place]:
    yield from _blocks(RUST_TESTS, text)
    for item in RUST_ITEM.finditer(text):
        yield Place(f"doc {item[2]}", *item.span(1), "```" in item[1])
    for header in RUST_HEADER.finditer(text):
        yield Place("doc", *header.span(), "```" in header[0])


def _blocks(opening: re.Pattern[str], text: str) -> Iterator[Place]:
    for found in opening.finditer(text):
        depth = 1
        for token in BRACE.finditer(text, found.end()):
            depth += {"{": 1, "}": -1}.get(token[2], 0)
            if not depth:
                yield Place(found[1], found.start(), token.end(), True, True)
                break


FINDERS: dict[str, Callable[[str], Iterator[Place]]] = {
    ".py": _python,
    ".rs": _rust,
    **dict.fromkeys([".js", ".mjs", ".ts", ".jsx", ".tsx"], lambda text: _blocks(VITEST, text)),
}
