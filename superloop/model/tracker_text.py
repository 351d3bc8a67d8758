"""Makes text harmless to post on a tracker."""

import re

MOST_CHARACTERS = 60_000
"""GitHub takes 65,536 in a body or a comment."""
CLOSING = re.compile(
    r"\b((?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|reopen(?:s|ed)?):?\s*)"
    r"(?=(?:[\w.-]+/[\w.-]+)?\\?[#!]\d|gh-\d|https?://\S+/(?:issues|pulls?)/\d)",
    re.IGNORECASE,
)


def closing_nothing(text: str) -> str:
    """Rewords "fixes #1" as "fixes issue #1", for which a forge closes no issue."""
    return CLOSING.sub(lambda found: f"{found[1].rstrip()} issue ", text)


def fitted(text: str) -> str:
    """Cuts an overlong text at its end. A cut in the middle could let quoted text out of its fence."""
    data = text.encode(errors="replace")
    if len(data) <= MOST_CHARACTERS:
        return text
    return data[:MOST_CHARACTERS].decode(errors="ignore") + "\n\n[Cut short.]"
