"""Reads a Markdown checklist. An open box is one item, together with all that is indented under it.

It goes by indentation alone, because a Markdown parser loses the boxes that people type without a bullet
or indent too far.
"""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from superloop.config.batch_fields import Row

MARKER = r"(?:[-*+•]|\d+[.)])"
BOX = re.compile(rf"^[ \t>]*(?:{MARKER}[^\S\n]*)?\[([ \xa0]*| ?[xX✓✔] ?|[-~/])\](?![(:])", re.MULTILINE)
BULLET = re.compile(rf"[ \t>]*{MARKER}\s+")
HEADING = re.compile(r" {0,3}(#{1,6})\s")
FENCE = re.compile(rf"[ \t>]*(?:{MARKER}\s+)?(`{{3,}}(?!.*`)|~{{3,}}|<!--)")
RULE = re.compile(r"\s*(?:[-*_=]{3}|</|\*\*.*\*\*:?\s*$)")
"""Matches what sets two groups of items apart: a line, a closing tag or a bold caption."""
STATUS_OF_MARK = {"x": "ticked", "✓": "ticked", "✔": "ticked", "-": "cancelled", "~": "cancelled"}
NESTED = 2
"""A line is under another if it is indented by at least this much more."""
MAX_DEPTH = 16


@dataclass(frozen=True)
class _Line:
    text: str
    is_code: bool

    @property
    def margin(self) -> str:
        return self.text.removesuffix(self.text.lstrip(" \t>"))

    @property
    def depth(self) -> int:
        """The indentation. A heading is to the left of all text, and the more so the higher it ranks."""
        if heading := HEADING.match(self.text):
            return NESTED * (len(heading[1]) - 7)
        return len(self.margin.expandtabs(4))


def read_checklist(text: str) -> Iterator[Row]:
    lines, end = [*_lines(text)], 0
    above: list[tuple[int, str]] = []
    for start, line in enumerate(lines):
        if start < end or line.is_code or not line.text.strip():
            continue
        above = [(depth, text) for depth, text in above[:MAX_DEPTH] if depth + NESTED <= line.depth]
        box = BOX.match(line.text)
        if not (opening := box or BULLET.match(line.text) or HEADING.match(line.text)):
            continue
        label = line.text[opening.end() :].strip()
        if box:
            status = STATUS_OF_MARK.get(box[1].strip().lower())
            end = start + 1 if status else _end_of_item(lines, start)
            under = "\n".join(each.text.removeprefix(line.margin) for each in lines[start + 1 : end])
            if title := f"{label}\n{textwrap.dedent(under)}".strip():
                context = " > ".join(text for _, text in above)
                yield f"line {start + 1}", {"title": title, "part of": context, "status": status}
        if not line.text.startswith("# "):  # the document's title says nothing about one item
            above.append((line.depth, label[:200]))


def _lines(text: str) -> Iterator[_Line]:
    """Yields the lines. Those after the first of a code fence or of a comment are code."""
    closing = ""
    for line in text.split("\n"):
        yield _Line(line, is_code=bool(closing))
        if not closing and (fence := FENCE.match(line)):
            closing = fence[1].replace("<!--", "-->")
        elif closing and line.lstrip(" \t>").startswith(closing) and not line.strip(f" \t>{closing[0]}"):
            closing = ""
        if closing == "-->" and closing in line:
            closing = ""


def _end_of_item(lines: list[_Line], start: int) -> int:
    for end in range(start + 1, len(lines)):
        line = lines[end]
        if line.is_code or not line.text.strip() or line.depth >= lines[start].depth + NESTED:
            continue
        # A sentence may wrap without being indented, unless an empty line comes first.
        starts_anew = any(sign.match(line.text) for sign in (BOX, BULLET, HEADING, FENCE, RULE))
        if starts_anew or not lines[end - 1].text.strip():
            return end
    return len(lines)
