"""Parses and formats durations and deadlines as people type and read them."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import Annotated

from pydantic import BeforeValidator, Field

from superloop.model.errors import BadInput

UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
PART = r"(\d+(?:\.\d+)?) *(d(?:ays?)?|h(?:(?:ou)?rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *"
YEAR = 365 * UNITS["d"]
MAX_YEARS = 100


def seconds(value: object) -> float:
    """Parses a duration: `90`, `90s`, `1.5m` and `1m 30s` are all 90 seconds."""
    text = str(value).strip().lower()
    if re.fullmatch(r"\d+(\.\d+)?", text):
        text += "s"
    if not re.fullmatch(f"({PART})+", text):
        raise ValueError("expected a duration such as 30s, 10m, 2h or 1d")
    total = sum(float(number) * UNITS[unit[0]] for number, unit in re.findall(PART, text))
    if total > MAX_YEARS * YEAR:
        raise ValueError(f"expected a duration of at most {MAX_YEARS} years")
    return total


def timeout_seconds(timeout: float | str | None) -> float:
    if timeout is None:
        return math.inf
    try:
        return seconds(timeout) if isinstance(timeout, str) else timeout
    except ValueError as error:
        raise BadInput(f"--timeout: {error} (got {timeout!r}).") from None


def format_duration(duration: float) -> str:
    """Formats a duration in its two largest units: `45s`, `1m30s`, `2h`."""
    rest, parts = max(0, round(duration)), []
    for unit, size in UNITS.items():
        count, rest = divmod(rest, size)
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts[:2]) or "0s"


def clock_time(moment: float) -> str:
    """Writes a moment in local time, with its date unless it is within twelve hours of now."""
    when = datetime.fromtimestamp(moment).astimezone()
    is_near = abs(when - datetime.now(UTC)) < timedelta(hours=12)
    return f"{when:%H:%M:%S}" if is_near else f"{when:%b %d %H:%M}"


def _clock(deadline: str) -> time | None:
    found = re.fullmatch(r"(\d\d?):(\d\d)(?::(\d\d))?", deadline)
    return time(*map(int, found.groups("0"))) if found else None  # type: ignore[arg-type]


def _as_deadline(value: object) -> str:
    deadline = str(value).strip()
    with suppress(ValueError):
        if _clock(deadline) or 0 < seconds(deadline) <= YEAR:
            return deadline
    raise ValueError("expected a clock time such as 07:00, or a duration such as 8h")


def is_no_later(deadline: str, other: str) -> bool:
    """Returns True if `deadline` does not fall after `other`, whenever the run is submitted or starts."""
    if _clock(deadline) or _clock(other):
        return _clock(deadline) == _clock(other)
    return seconds(deadline) <= seconds(other)


def deadline_time(
    deadline: str, given: float, started: float | None, zone: tzinfo | None = None
) -> float | None:
    """Returns when a deadline falls, or None for a duration whose run has not started.

    A clock time is the next one after `given`, here or in `zone`. A duration counts from `started`.
    """
    if (clock := _clock(deadline)) is None:
        return None if started is None else started + seconds(deadline)
    today = datetime.fromtimestamp(given).astimezone(zone).date()
    moments = (datetime.combine(today + timedelta(days), clock, zone).timestamp() for days in (0, 1, 2))
    return next(moment for moment in moments if moment > given)


Deadline = Annotated[str, BeforeValidator(_as_deadline)]
Duration = Annotated[float, BeforeValidator(seconds), Field(le=YEAR)]
Limit = Annotated[Duration, Field(gt=0)]
