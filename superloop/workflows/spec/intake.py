"""Parses a goal (labelled or plain, in English or Chinese) into constraints, criteria and other parts."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from pydantic import BaseModel

from superloop.workflows.spec import labels, outline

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
def intake_of(text: str, *, as_markdown: bool = True) -> Intake:
    """Takes a goal apart. Version 1 of the workflow reads no Markdown, and its runs keep their criteria."""
    text = text.replace("\r\n", "\n")
    parts = outline.parts_of(text) if as_markdown else labels.labelled(text)
    items_of = outline.items if as_markdown else labels.items
    items = defaultdict(list, {part: items_of(texts) for part, texts in parts.items() if part != "goal"})
    has_criteria = as_markdown and bool(items["criteria"])
    goal: list[str] = []
    for sentence in labels.pieces("\n\n".join(parts["goal"]), labels.SENTENCE_END):
        part = next((part for part, words in UNLABELLED.items() if re.search(words, sentence, re.I)), None)
        if part and goal and not (part == "criteria" and has_criteria):
            items[part].append(sentence)
        else:
            goal.append(sentence)
    criteria = [*dict.fromkeys(items["criteria"])]
    evidence_plan = [*items["evidence"], *filter(NAMES_EVIDENCE.search, criteria)]
    joint = "。" if re.search(f"[{labels.STOPS}]", text) else ". "
    if as_markdown and criteria and not has_criteria:  # such a sentence adds to the goal, and refers to it
        criteria[0] = joint.join([*goal, criteria[0]])
    return Intake(
        primary_goal=joint.join(goal),
        target=next(iter(parts["folder"]), None),
        constraints=items["constraints"],
        criteria=numbered([], criteria),
        user_assertions=items["assertions"],
        evidence_plan=evidence_plan,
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
