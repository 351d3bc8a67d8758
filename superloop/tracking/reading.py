"""Reads a tracker's Markdown as a person saw it."""

import re
import unicodedata
from itertools import groupby
from typing import Any

from markdown_it import MarkdownIt

from superloop.model.text import plain

HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z)", re.DOTALL)
BLANKS = re.compile("[\\u034f\\u115f\\u1160\\u3164\\uffa0\\ufe00-\\ufe0e\\U000e0100-\\U000e01ef]")
"""These characters show nothing, though Unicode does not class them as formatting."""
AFTER_THE_LANGUAGE = re.compile(r"(?<=[`~]{3})\s*([\w+#.-]{0,20})(?![`~]).*")
ADDRESSED = re.compile(r"^\s*[/@]superloop\b", re.IGNORECASE | re.MULTILINE)


def as_seen(text: str) -> str:
    """Leaves out what whoever approved the text did not see: comments, link definitions and blanks."""
    return plain("\n".join(part for _, part in _parts(text))).strip()


def own_words(comment: str) -> str:
    """Leaves out what a comment quotes, which may be a stranger's."""
    return re.sub(r"(?m)^ {0,3}>.*\n?", "", as_seen(comment)).strip()


def is_addressed(comment: str) -> bool:
    return any(ADDRESSED.search(part) for is_code, part in _parts(own_words(comment)) if not is_code)


def _parts(text: str) -> list[tuple[bool, str]]:
    """Returns the visible text of each block of code, and of what lies between them."""
    lines, found = re.split(r"\r\n?|\n", text), dict[str, Any]()
    code: set[int] = set()
    for token in MarkdownIt().parse("\n".join(lines), found):
        if token.type == "fence" and token.map:
            code.update(range(*token.map))
            lines[token.map[0]] = AFTER_THE_LANGUAGE.sub(r"\1", lines[token.map[0]], count=1)
    definitions = [*found.get("references", {}).values(), *found.get("duplicate_refs", [])]
    unseen = {n for definition in definitions for n in range(*definition["map"])}
    parts = []
    for is_code, numbers in groupby((n for n in range(len(lines)) if n not in unseen), code.__contains__):
        written = BLANKS.sub("", "\n".join(lines[n] for n in numbers))
        shown = "".join(each for each in written if unicodedata.category(each) != "Cf")
        parts.append((is_code, shown if is_code else HIDDEN.sub("", shown)))
    return parts
