"""A diagnosis goes by its topic, which names its record in the target."""

import hashlib
import re

RECORDS = "docs/hypo-driven-ps"
MAX_BYTES = 80


def valid_topic(topic: str) -> str:
    """It becomes part of file names and of globs."""
    if not re.fullmatch(r"\w[\w-]*", topic) or len(topic.encode()) > MAX_BYTES:
        raise ValueError(
            f"expected at most {MAX_BYTES} bytes of letters, digits and dashes, such as flaky-export"
        )
    return topic


def topic_of(goal: str) -> str:
    """Its first words, and a digest that keeps two goals with the same first words apart."""
    words = "-".join(re.findall(r"\w+", goal[:200].lower())[:4]).encode()[:40].decode(errors="ignore")
    return f"{words.rstrip('-') or 'topic'}-{hashlib.sha256(goal.encode()).hexdigest()[:4]}"


def record_glob(topic: str) -> str:
    """The record's folder, whatever the day on which it was begun."""
    return f"{RECORDS}/????-??-??-{topic}"
