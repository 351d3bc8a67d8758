"""Parses a goal (labelled or plain, in English or Chinese) into constraints, criteria and other parts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from pydantic import BaseModel

LABELS = {
    "folder": "target (?:directory|folder|dir)|目标目录",
    "target": "target",
    "goal": "goal|objective|目标|任务",
    "constraints": "constraints?|约束条件|约束|限制",
    "criteria": "acceptance criteria|acceptance|requirements?|done when|验收标准|验收条件|验收|要求",
    "assertions": "user assertions?|assertions?|assumptions?|用户断言|断言|已知",
    "evidence": "evidence plan|evidence|证据计划|证据",
    "openspec": "openspec change|openspec",
}
WIDE = "\N{FULLWIDTH COLON}", "\N{FULLWIDTH SEMICOLON}", "\N{FULLWIDTH COMMA}"
COLON, SEMICOLON, COMMA = (narrow + wide for narrow, wide in zip(":;,", WIDE, strict=True))
STOPS = "。\N{FULLWIDTH EXCLAMATION MARK}\N{FULLWIDTH QUESTION MARK}"
LABEL = re.compile(
    # It opens a line or a sentence; or it follows a space, and is capitalised or Chinese.
    rf"(?:^(?P<heading>#+ *)?(?:[ \t]*[-*] +)?|(?<=[.!?{STOPS}{SEMICOLON}{COMMA}])|(?<= )(?-i:(?![a-z])))"
    rf"[ \t]{{0,8}}\**(?:{'|'.join(f'(?P<{part}>{words})' for part, words in LABELS.items())})\**"
    rf"(?: ?[{COLON}]\**|(?(heading) *$|(?(folder)(?:是|为| is )|(?!))))",
    re.IGNORECASE | re.MULTILINE,
)
CODE = re.compile(r"```.*?```|`[^`\n]*`|\"[^\"\n]*\"|“[^“”\n]*”", re.DOTALL)
BULLET = r"^[ \t]*(?:[-*•] +(?:\[.\] +)?|\d+[.)] +|\d+、)"
SENTENCE_END = rf"[{STOPS}]|(?<!e\.g)(?<!i\.e)(?<=[^\s.])\.(?=\s+[^\sa-z]|\s*$)"
# In a goal with no labels, a sentence after the first goes by its words.
UNLABELLED = {
    "constraints": r"^(?:do not|don't|never|no |without |不[能得要许]|禁止)|\b(?:must|should) not\b",
    "assertions": r"^(?:i know|i am sure|i'm sure|assume |已知|我确认|我确定)",
    "criteria": r"\b(?:must|should)\b|^(?:要求|必须|需要)",
}
NAMES_EVIDENCE = re.compile(
    r"\btest|evidence|screenshot|browser|web page|测试|证据|截图|浏览器|网页", re.IGNORECASE
)


class Criterion(BaseModel, frozen=True):
    id: str
    text: str

    @property
    def names(self) -> set[str]:
        """Returns the names that an agent may use for it: its id, its text, or both as in a prompt."""
        return {name.casefold() for name in (self.id, self.text, f"{self.id}: {self.text}")}


class Intake(BaseModel, frozen=True):
    primary_goal: str
    target: str | None
    constraints: list[str]
    criteria: list[Criterion]
    user_assertions: list[str]
    evidence_plan: list[str]
    openspec_intent: str | None
    """The change that the user wants made or continued."""


@lru_cache(maxsize=8)  # every replay asks, and a goal may be a megabyte
def intake_of(text: str) -> Intake:
    parts = _labelled(text.replace("\r\n", "\n"))
    goal: list[str] = []
    items = defaultdict(list, {part: _items(texts) for part, texts in parts.items()})
    for sentence in _pieces("\n\n".join(parts["goal"]), SENTENCE_END):
        part = next((part for part, words in UNLABELLED.items() if re.search(words, sentence, re.I)), None)
        (items[part] if part and goal else goal).append(sentence)
    criteria = [*dict.fromkeys(items["criteria"])]
    joint = "。" if re.search(f"[{STOPS}]", text) else ". "
    return Intake(
        primary_goal=joint.join(goal),
        target=next(iter(parts["folder"]), None),
        constraints=items["constraints"],
        criteria=numbered([], criteria),
        user_assertions=items["assertions"],
        evidence_plan=[*items["evidence"], *filter(NAMES_EVIDENCE.search, criteria)],
        openspec_intent=next(iter(items["openspec"]), "").strip("`") or None,
    )


def numbered(known: list[Criterion], texts: Iterable[str], prefix: str = "AC-") -> list[Criterion]:
    """Returns the known criteria, followed by a newly numbered one for each text that is not among them."""
    criteria, names = [*known], {name for criterion in known for name in criterion.names}
    for text in filter(None, map(str.strip, texts)):
        if text.casefold() not in names:
            criteria.append(Criterion(id=f"{prefix}{len(criteria) + 1}", text=text))
            names |= criteria[-1].names
    return criteria


def named(criteria: list[Criterion], name: str) -> Criterion | None:
    return next((criterion for criterion in criteria if name.strip().casefold() in criterion.names), None)


def _labelled(text: str) -> dict[str, list[str]]:
    """Splits the text at its labels. What comes before the first label belongs to the goal."""
    labels = [*LABEL.finditer(_masked(text))]
    ends = [*(label.start() for label in labels), len(text)]
    parts = defaultdict(list, goal=[text[: ends[0]]])
    for label, end in zip(labels, ends[1:], strict=True):
        part, body = next(part for part in LABELS if label[part]), text[label.end() : end].strip()
        if part in ("folder", "target"):
            path, *rest = [*_pieces(body, rf"{SENTENCE_END}|\n|[{SEMICOLON}{COMMA}]", most=1)] or [""]
            if part == "folder" or re.fullmatch(r"[`\"]?(?:[.~/]|\w:[/\\]).*|\w+://\S+", path):
                parts["folder"] += filter(None, [path.strip('`"“”')])
                parts["goal"] += rest
            else:  # as in "Target: 95% coverage"
                parts["goal"].append(text[label.start() : end])
        else:
            parts[part].append(body)
    return parts


def _items(texts: list[str]) -> list[str]:
    """Splits texts into items: a list at its bullets, and other text at lines, sentences and semicolons."""
    plain = rf"\n|[{SEMICOLON}]|{SENTENCE_END}"
    found = (
        piece for text in texts for piece in _pieces(text, BULLET if re.search(BULLET, text, re.M) else plain)
    )
    return [item.removesuffix("。") for item in found]


def _pieces(text: str, separator: str, most: int | None = None) -> Iterator[str]:
    cuts = [found.span() for found in re.finditer(separator, _masked(text), re.MULTILINE)][:most]
    for (_, start), (end, _) in zip([(0, 0), *cuts], [*cuts, (len(text), 0)], strict=True):
        if piece := text[start:end].strip().strip(f"{COMMA}{SEMICOLON} "):
            yield piece


def _masked(text: str) -> str:
    """Blanks out code and quotations, so that nothing in them is taken for a label or a separator."""
    return CODE.sub(lambda found: "_" * len(found[0]), text)
