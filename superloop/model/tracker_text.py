"""Cleans what is read from a tracker, and makes harmless what is posted there."""

import re
import unicodedata

from superloop.model.text import plain

MOST_CHARACTERS = 60_000
"""GitHub takes 65,536 in a body or a comment."""
HIDDEN = re.compile(
    r"(?P<code>^ {0,3}(?P<fence>`{3,}(?=[^`\n]*$)|~{3,})(?s:.*?)^ {0,3}(?P=fence)[`~]* *$"
    r"|(?<![`\\])`[^`\n<]*`)"
    r"|<!--(?s:.*?)(?:-->|\Z)|<\?(?s:.*?)(?:\?>|\Z)|^ {0,3}\[[^\]\n]+\]: *(?:#|<>).*$",
    re.MULTILINE,
)
"""Matches what Markdown does not show, and the code in which the same characters are shown."""
CLOSING = re.compile(
    r"\b((?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|reopen(?:s|ed)?):?\s*)"
    r"(?=(?:[\w.-]+/[\w.-]+)?\\?[#!]\d|gh-\d|https?://\S+/(?:issues|pulls?)/\d)",
    re.IGNORECASE,
)
ADDRESSED = re.compile(r"^\s*(?:[/@]superloop\b|superloop[:,])", re.IGNORECASE | re.MULTILINE)


def as_seen(text: str) -> str:
    """Leaves out hidden comments and invisible characters, which whoever approved the text did not see."""
    shown = "".join(each for each in text.replace("\r\n", "\n") if unicodedata.category(each) != "Cf")
    return plain(HIDDEN.sub(lambda found: found["code"] or "", shown)).strip()


def own_words(comment: str) -> str:
    """Leaves out what a comment quotes, which may be a stranger's."""
    return re.sub(r"(?m)^ {0,3}>.*\n?", "", as_seen(comment)).strip()


def is_addressed(comment: str) -> bool:
    return bool(ADDRESSED.search(own_words(comment)))


def closing_nothing(text: str) -> str:
    """A forge closes an issue for "fixes #1", and not for "fixes issue #1"."""
    return CLOSING.sub(lambda found: f"{found[1].rstrip()} issue ", text)


def fitted(text: str) -> str:
    """Only the end is cut, because a cut in the middle could let quoted text out of its fence."""
    data = text.encode(errors="replace")
    return (
        text
        if len(data) <= MOST_CHARACTERS
        else data[:MOST_CHARACTERS].decode(errors="ignore") + "\n\n[Cut short.]"
    )
