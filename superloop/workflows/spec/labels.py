"""Splits plain text at labels such as "Goal:" and "Acceptance:", and a part of it into items."""

import re
from collections import defaultdict
from collections.abc import Iterator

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


def labelled(text: str, first: str = "goal") -> dict[str, list[str]]:
    """Splits the text at its labels. What comes before the first label belongs to the part `first`."""
    labels = [*LABEL.finditer(masked(text))]
    ends = [*(label.start() for label in labels), len(text)]
    parts = defaultdict(list, {first: [text[: ends[0]]]})
    for label, end in zip(labels, ends[1:], strict=True):
        part, body = next(part for part in LABELS if label[part]), text[label.end() : end].strip()
        if part in ("folder", "target"):
            path, *rest = [*pieces(body, rf"{SENTENCE_END}|\n|[{SEMICOLON}{COMMA}]", most=1)] or [""]
            if part == "folder" or re.fullmatch(r"[`\"]?(?:[.~/]|\w:[/\\]).*|\w+://\S+", path):
                parts["folder"] += filter(None, [path.strip('`"“”')])
                parts["goal"] += rest
            else:  # as in "Target: 95% coverage"
                parts["goal"].append(text[label.start() : end])
        else:
            parts[part].append(body)
    return parts


def items(texts: list[str]) -> list[str]:
    """Splits texts into items: a list at its bullets, and other text at lines, sentences and semicolons."""
    plain = rf"\n|[{SEMICOLON}]|{SENTENCE_END}"
    found = (
        piece for text in texts for piece in pieces(text, BULLET if re.search(BULLET, text, re.M) else plain)
    )
    return [item.removesuffix("。") for item in found]


def pieces(text: str, separator: str, most: int | None = None) -> Iterator[str]:
    cuts = [found.span() for found in re.finditer(separator, masked(text), re.MULTILINE)][:most]
    for (_, start), (end, _) in zip([(0, 0), *cuts], [*cuts, (len(text), 0)], strict=True):
        if piece := text[start:end].strip().strip(f"{COMMA}{SEMICOLON} "):
            yield piece


def masked(text: str) -> str:
    """Blanks out code and quotations, so that nothing in them is taken for a label or a separator."""
    return CODE.sub(lambda found: "_" * len(found[0]), text)
