"""Keeps a run's stored steps in a file too, so that its next job on this node need not read them from Redis.

Redis compares a digest of the file's steps with its own. So a stale or damaged file is merely not used.
"""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path


def read(file: Path) -> dict[str, str]:
    with suppress(OSError, ValueError, AttributeError):
        return {name: str(step) for name, step in json.loads(file.read_bytes()).items()}
    return {}


def write(file: Path, steps: Mapping[str, str]) -> None:
    with suppress(OSError):
        file.write_text(json.dumps(steps))


def digest(steps: Mapping[str, str]) -> str:
    """Hashes the steps in the same way as `claim.lua` does."""
    return _sha1("".join(sorted(_sha1(f"{name}\n{step}") for name, step in steps.items())))


def _sha1(text: str) -> str:
    return hashlib.sha1(text.encode(errors="replace"), usedforsecurity=False).hexdigest()
