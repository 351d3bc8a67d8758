"""Reads a goal that is written in Markdown, such as a filled-in issue template, as a person would."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from textwrap import dedent

from markdown_it import MarkdownIt

from superloop.workflows.spec import labels

TITLES = {
    **labels.LABELS,
    "goal": f"{labels.LABELS['goal']}|goals|task|summary|description|proposal|描述",
    "criteria": f"{labels.LABELS['criteria']}|(?:success |done )?criteria|acceptance tests|definition of done"
    "|expected(?: behaviou?r| results?| outcome)?|what should happen|what did you expect.*|acs?"
    "|(?:预期|期望)(?:行为|结果)?",
    "excluded": "out[ -]of[ -]scope|not in scope|non[ -]?goals?|不在范围内|非目标",
}
"""The headings of each part. Any other heading starts background, which the agents read as it is."""
NOT_WRITTEN = re.compile(
    r"\A\s*---\n(?:\w+:.*\n)+---$|<!--(?:(?!<!--)[\s\S])*?-->|^_No response_$|^ {0,3}(?:>(?: |$))+",
    re.MULTILINE,
)
"""A template's front matter, comments and empty fields, and the marks of a quotation."""
ASIDE = re.compile(
    r"\W*(?:notes?|context|background|references?|actual|current|steps|to reproduce|environment|versions?"
    r"|additional|links?|related|see also|logs?|screenshots?|checklist|hints?|examples?|备注|背景)\b",
    re.IGNORECASE,
)
HEADING = re.compile(
    r"^ {0,3}(?:(?P<hashes>#{1,6})|h(?P<jira>[1-6])\.) +(?P<atx>.+)$"
    r"|^(?P<setext>[^\W\d_].*)\n(?P<rule>===+|---+) *$"
    r"|^(?:\*\*|__)(?P<bold>[^*_\n][^*\n]*)(?:\*\*|__):? *$"
    rf"|^(?P<colon>[^\W\d_][\w -]{{0,30}}[{labels.COLON}]) *$"
    rf"|(?:^|(?<=[.{labels.STOPS}]) ?)\**(?P<inline>{TITLES['excluded']}|(?-i:ACs?))\**[{labels.COLON}]\**",
    re.MULTILINE | re.IGNORECASE,
)
OPENING, LOWEST = 6, 7
"""The levels of the text before any heading, and of a line that only looks like a heading."""
UNDERLINES = {"=": 1, "-": 2, " ": LOWEST}
DEMAND = re.compile(r"\b(?:must|shall)\b|必须", re.IGNORECASE)
SCENARIO = re.compile(r"^[^\w\n]*then\b", re.IGNORECASE | re.MULTILINE)
CLOSING = re.compile(
    r"\W*(?:thank|thx|cheers|regards|bye|let me know|ask me|cc\b|p\.?s\b|sent from|notes?\W*:|谢)",
    re.IGNORECASE,
)
BLOCKS = MarkdownIt().disable(["code", "inline", "html_block"])


@dataclass(frozen=True)
class Section:
    title: str
    level: int
    body: str

    @property
    def part(self) -> str | None:
        words = re.sub(r"^[\W\d]+|\(.*\)|\W+$", "", self.title).strip()
        return next((part for part, each in TITLES.items() if re.fullmatch(each, words, re.I)), None)


def parts_of(text: str) -> dict[str, list[str]]:
    """Returns the texts of each part, as `labels.labelled` does for text that has no headings."""
    parts, background = defaultdict[str, list[str]](list), []
    within: Section | None = None
    sections = [*_sections(_written(dedent(text.lstrip("\ufeff"))))]
    for section in sections:
        part, body = section.part, section.body
        if part:
            within = section
        elif within and _goes_on(within, section):
            part = within.part
            body = f"{section.title}{body}" if part == "goal" else body
        else:
            within = None
            # The heading itself may hold a label, as in "## Goal: add an export".
            part, body = "background", f"{section.title}\n\n{body}"
        if part in ("folder", "target"):
            part, body = "goal", f"{section.title.rstrip(labels.COLON)}: {body.strip()}"
        found = labels.labelled(body, part or "goal")
        background += found.pop("background", [])
        for name, texts in found.items():
            parts[name] += texts
    parts["constraints"] += [f"- Out of scope: {item}" for item in items(parts.pop("excluded", []))]
    if not "".join(parts["goal"]).strip():
        parts["goal"] = _opening(background)
    elif title := _title(sections):
        parts["goal"].insert(0, f"{title}.")
    return parts


def items(texts: list[str]) -> list[str]:
    """Splits texts into items. Beside a list, only a demand counts; a nested list stays in its item."""
    found = []
    for text in texts:
        listed, paragraphs = _blocks(text)
        found += listed
        for paragraph in paragraphs:
            is_lead_in = paragraph.rstrip("*_").endswith(tuple(labels.COLON))
            if SCENARIO.search(paragraph):
                found.append(paragraph)
            elif listed and not is_lead_in:
                found += filter(DEMAND.search, labels.items([_unwrapped(paragraph)]))
            elif not (listed or CLOSING.match(paragraph)):
                found += labels.items([_unwrapped(paragraph)])
    return found


def _written(text: str) -> str:
    cuts = [found.span() for found in NOT_WRITTEN.finditer(labels.masked(text))]
    return "".join(text[start:end] for (_, start), (end, _) in pairwise([(0, 0), *cuts, (len(text), 0)]))


def _title(sections: list[Section]) -> str | None:
    """Returns the heading that a text starts with, if that is its title and holds no label."""
    opening, *rest = sections
    if opening.body.strip() or not rest or rest[0].level != 1 or rest[0].part or ASIDE.match(rest[0].title):
        return None
    return None if labels.LABEL.search(rest[0].title) else rest[0].title.rstrip(".# ")


def _sections(text: str) -> Iterator[Section]:
    title, level, start = "goal", OPENING, 0
    for found in HEADING.finditer(labels.masked(text)):
        kind = next(name for name in ("atx", "setext", "bold", "colon", "inline") if found[name])
        yield Section(title, level, text[start : found.start()])
        title, start = text[slice(*found.span(kind))].strip(), found.end()
        level = len(found["hashes"] or "") or int(found["jira"] or 0) or UNDERLINES[(found["rule"] or " ")[0]]
    yield Section(title, level, text[start:])


def _goes_on(within: Section, section: Section) -> bool:
    """Returns True if a section with an unknown title is a part of the one before it."""
    if within.level == OPENING and not section.title.endswith(tuple(labels.COLON)):
        return False
    return not ASIDE.match(section.title) and (section.level > within.level or section.level == LOWEST)


def _opening(background: list[str]) -> list[str]:
    """Returns what stands for a goal with no label: the first section with text, and any title above it."""
    titles: list[str] = []
    for text in sorted(background, key=lambda text: bool(ASIDE.match(text))):
        title, _, body = text.partition("\n\n")
        if titles and ASIDE.match(title):
            break
        if body.strip():
            return [*titles, body] if titles or len(title.split()) < 4 else [title, body]
        titles.append(title)
    return titles


def _blocks(text: str) -> tuple[list[str], list[str]]:
    """Returns the items of a text's outermost lists, and its other blocks. Code joins the block before it."""
    lines = re.sub(r"(?m)^([ \t]*)(?:• *|\d+、)", r"\1- ", dedent(text).strip()).split("\n")
    listed: list[str] = []
    paragraphs: list[str] = []
    for token in BLOCKS.parse("\n".join(lines)):
        block = "\n".join(lines[slice(*token.map)]).strip() if token.map else ""
        if token.type == "list_item_open" and token.level == 1:
            listed.append(re.sub(r"^(?:[-*+]|\d+[.)]) *(?:\[.\] *)?", "", block).removesuffix("。"))
        elif token.type == "fence" and token.level == 0 and paragraphs:
            paragraphs[-1] += f" {block}"
        elif token.type in ("paragraph_open", "fence") and token.level == 0:
            paragraphs.append(block)
    return [*filter(None, listed)], paragraphs


def _unwrapped(paragraph: str) -> str:
    """Joins the lines of a sentence that was wrapped, and leaves lines that are items of their own."""
    lines = paragraph.split("\n")
    joints = (" " if len(line) > 60 and after[:1].islower() else "\n" for line, after in pairwise(lines))
    return "".join(line + joint for line, joint in zip(lines, [*joints, ""], strict=True))
