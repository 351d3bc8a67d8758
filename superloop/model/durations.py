"""Durations as people type and read them."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
PART = r"(\d+(?:\.\d+)?) *(d(?:ays?)?|h(?:(?:ou)?rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *"
YEAR = 365 * UNITS["d"]


def seconds(value: object) -> float:
    """`90`, `90s`, `1.5m` and `1m 30s` are all 90 seconds."""
    text = str(value).strip().lower()
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    if not re.fullmatch(f"({PART})+", text):
        raise ValueError("expected a duration such as 30s, 10m, 2h or 1d")
    return sum(float(number) * UNITS[unit[0]] for number, unit in re.findall(PART, text))


def spell(duration: float) -> str:
    """The two largest units: `45s`, `1m30s`, `2h`."""
    rest, parts = max(0, round(duration)), []
    for unit, size in UNITS.items():
        count, rest = divmod(rest, size)
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts[:2]) or "0s"


Duration = Annotated[float, BeforeValidator(seconds), Field(le=YEAR)]
Limit = Annotated[Duration, Field(gt=0)]
