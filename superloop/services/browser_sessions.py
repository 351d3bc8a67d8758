"""Remembers which browsers are signed in to the dashboard, as one empty file for each."""

import hashlib
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

SESSION_SECONDS = 30 * 86400


class BrowserSessions:
    """A file's name has the hashes of the session's secret and of the token that it was opened with.

    They are files so that signing out works while Redis is down.
    """

    def __init__(self, folder: Path, tokens: Iterable[str]) -> None:
        self._folder, self._tokens = folder, [*tokens]

    def open(self, token: str) -> str:
        """Returns the secret of a new session."""
        self.remove_ended()
        secret = secrets.token_urlsafe(32)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._file(token, secret).touch(mode=0o600)
        return secret

    def token_of(self, secret: str) -> str | None:
        """Returns the token that a session was opened with, unless the session has ended."""
        return next((token for token in self._tokens if _is_fresh(self._file(token, secret))), None)

    def end(self, secret: str) -> None:
        for token in self._tokens:
            self._file(token, secret).unlink(missing_ok=True)

    def remove_ended(self) -> None:
        """Removes the sessions that are too old, and those of tokens that have been replaced."""
        current = {_digest(token) for token in self._tokens}
        for file in self._folder.glob("*"):
            if file.stem not in current or not _is_fresh(file):
                file.unlink(missing_ok=True)

    def _file(self, token: str, secret: str) -> Path:
        return self._folder / f"{_digest(token)}.{_digest(secret)}"


def _is_fresh(file: Path) -> bool:
    with suppress(FileNotFoundError):
        return time.time() < file.stat().st_mtime + SESSION_SECONDS
    return False


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
