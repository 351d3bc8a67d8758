"""Reads when a usage limit ends from the words of a CLI's error."""

import re
from contextlib import suppress
from datetime import datetime

from superloop.model.durations import PART, YEAR, seconds

LEAD = r"\b(?:try again|retry|resets?) "
DELAY = re.compile(rf"{LEAD}(?:in|after) ((?:{PART})+)(?![a-z])", re.I)
MOMENT = re.compile(rf"{LEAD}at (?:([a-z]{{3}} \d+)[a-z]*, (\d{{4}}) )?(\d+:\d\d [AP]M)", re.I)


def reset_time(text: str, now: float) -> float | None:
    """Returns when the limit ends, or None if the text does not say.

    It reads "retry in 1h30m" and, in local time, "try again at 1:57 PM" or "at Dec 28th, 2026 8:01 PM".
    """
    if delay := DELAY.search(text):
        return now + min(seconds(delay[1]), YEAR)
    if moment := MOMENT.search(text):
        day, year, clock = moment.groups()
        # A bare clock time is today's, even if it has passed: any other day comes with its date.
        date = f"{day} {year}" if day else f"{datetime.fromtimestamp(now).astimezone():%b %d %Y}"
        with suppress(ValueError):
            minute = datetime.strptime(f"{date} {clock}", "%b %d %Y %I:%M %p").astimezone()
            return minute.timestamp() + 60  # the seconds were cut off
    return None
