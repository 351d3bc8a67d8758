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
    """A forge closes an issue for "fixes #1", and not for "fixes issue #1"."""
    return CLOSING.sub(lambda found: f"{found[1].rstrip()} issue ", text)


def fitted(text: str) -> str:
    """Only the end is cut, because a cut in the middle could let quoted text out of its fence."""
    data = text.encode(errors="replace")
    if len(data) <= MOST_CHARACTERS:
        return text
    return data[:MOST_CHARACTERS].decode(errors="ignore") + "\n\n[Cut short.]"
