"""Validates and derives a diagnosis's topic, which names the folder in the target where it is recorded."""

import hashlib
import re

RECORDS = "docs/hypo-driven-ps"
MAX_BYTES = 80


def valid_topic(topic: str) -> str:
    """Returns the topic if it is safe to use in file names and globs, and raises ValueError if not."""
    if not re.fullmatch(r"\w[\w-]*", topic) or len(topic.encode()) > MAX_BYTES:
        raise ValueError(
            f"expected at most {MAX_BYTES} bytes of letters, digits and dashes, such as flaky-export"
        )
    return topic


def topic_of(goal: str) -> str:
    """Makes a topic from the goal's first words, and a hash that keeps goals with the same words apart."""
    words = "-".join(re.findall(r"\w+", goal[:200].lower())[:4]).encode()[:40].decode(errors="ignore")
    return f"{words.rstrip('-') or 'topic'}-{hashlib.sha256(goal.encode()).hexdigest()[:4]}"


def record_glob(topic: str) -> str:
    """Returns a glob for the topic's folder, whatever the day on which it was begun."""
    return f"{RECORDS}/????-??-??-{topic}"
