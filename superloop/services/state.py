"""Keeps the lock and state files by which the local stack's processes and commands find each other."""

import base64
import os
import secrets
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from superloop.config.home import Home
from superloop.process.disk import write_atomically
from superloop.process.locks import is_locked

SERVICES = ("worker", "beat", "flower", "web")


class Stack(BaseModel):
    keeper: int
    concurrency: int
    pids: dict[str, int]
    format: int = 1
    """The newest format of runs that its services can read."""


class FlowerAddress(BaseModel):
    pid: int
    url: str


class StackFiles:
    def __init__(self, home: Home) -> None:
        folder = home.folder("stack")
        self.mark = f"{home.node}/service"
        self.starting = folder / "starting.lock"
        self.keeper = folder / "keeper.lock"
        self.workers = folder / "workers.lock"
        self.login = folder / "flower-login"
        self.state = folder / "stack.json"
        self._flower = folder / "flower.json"

    @property
    def is_up(self) -> bool:
        return is_locked(self.keeper)

    def stack(self) -> Stack | None:
        with suppress(FileNotFoundError):
            return Stack.model_validate_json(self.state.read_text()) if self.is_up else None
        return None

    def record_stack(self, stack: Stack) -> None:
        _replace(self.state, stack.model_dump_json())

    def flower(self) -> FlowerAddress | None:
        return FlowerAddress.model_validate_json(self._flower.read_text()) if self._flower.exists() else None

    def record_flower(self, url: str) -> None:
        _replace(self._flower, FlowerAddress(pid=os.getpid(), url=url).model_dump_json())

    def flower_login(self, chosen: str | None = None) -> str:
        if chosen or not self.login.exists():
            _replace(self.login, chosen or f"superloop:{secrets.token_urlsafe(18)}")
        return self.login.read_text().strip()


def basic_authorization(login: str) -> str:
    """Returns the header with which Flower's login is sent."""
    return f"Basic {base64.b64encode(login.encode()).decode()}"


def _replace(file: Path, text: str) -> None:
    write_atomically(file, text.encode(), private=True)
