"""Gives the lines of a file's diff their numbers and their syntax colours."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, groupby
from pathlib import PurePosixPath

from markupsafe import Markup
from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import is_token_subtype

from superloop.reports.html.markup import marked
from superloop.reports.html.patch import File

HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
CLASSES = {
    token.Comment: "c",
    token.Keyword: "k",
    token.Operator.Word: "k",
    token.String: "s",
    token.Number: "n",
    token.Name.Function: "f",
    token.Name.Class: "f",
    token.Name.Builtin: "n",
    token.Name.Decorator: "f",
    token.Name.Tag: "k",
    token.Name.Attribute: "n",
    token.Generic.Heading: "f",
}


@dataclass(frozen=True)
class Line:
    kind: str
    """One of hunk, added and removed, or empty for context."""
    text: str
    html: Markup
    number: int | None = None
    """A removed line has its old number, and any other its new one."""


def lines_of(file: File, wider: Sequence[File] = ()) -> list[Line]:
    """Numbers and colours the lines. A hunk may begin inside a string, so `wider` gives better colours."""
    better = {
        (line.kind, line.number, line.text): line
        for each in wider
        if each.path == file.path
        for line in _lines(each)
    }
    return [better.get((line.kind, line.number, line.text), line) for line in _lines(file)]


def _lines(file: File) -> Iterator[Line]:
    found = None if file.generated else find_lexer_class_for_filename(PurePosixPath(file.path).name)
    lexer, old, new = found() if found else None, count(1), count(1)
    for is_header, group in groupby(file.marked_lines, lambda pair: pair[0] == "hunk"):
        lines = [*group]
        if is_header:
            for _, text in lines:
                if starts := HUNK.match(text):
                    old, new = (count(int(number)) for number in starts.groups())
                yield Line("hunk", text, marked(text))
            continue
        # Each side is coloured by itself, or a changed string would be opened twice.
        before = _coloured([text[1:] for kind, text in lines if kind != "added"], lexer)
        after = _coloured([text[1:] for kind, text in lines if kind != "removed"], lexer)
        for kind, text in lines:
            if kind != "added":
                line = Line(kind, text, next(before), next(old))
            if kind != "removed":
                line = Line(kind, text, next(after), next(new))
            yield line


def _coloured(lines: list[str], lexer: Lexer | None) -> Iterator[Markup]:
    """Returns each line as HTML, with colours only if the lexer gives back exactly the text that it got."""
    text, tokens = "".join(f"{line}\n" for line in lines), []
    with suppress(RecursionError):
        tokens = [(kind, part) for _, kind, part in lexer.get_tokens_unprocessed(text)] if lexer else []
    if "".join(part for _, part in tokens) != text:
        return map(marked, lines)
    html = []
    for kind, part in tokens:
        name = next((name for parent, name in CLASSES.items() if is_token_subtype(kind, parent)), None)
        pieces = (marked(piece) for piece in part.split("\n"))
        html.append(
            "\n".join(f'<span class="{name}">{each}</span>' if name and each else each for each in pieces)
        )
    return map(Markup, "".join(html).split("\n"))
