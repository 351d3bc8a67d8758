"""Implements the verbs of the local stack: `up`, `down` and `health`."""

import os
from collections.abc import Callable
from pathlib import Path

from superloop.api.masking import Public
from superloop.api.session import Session
from superloop.process.variables import AUTO_STARTED
from superloop.services import daemon, stack
from superloop.services.health import require_healthy
from superloop.services.state import StackFiles


class StackInfo(Public, frozen=True):
    slots: int
    flower_url: str | None
    flower_login: str
    login_file: Path
    logs: Path


def up(session: Session) -> bool:
    """Returns whether the stack had to be started."""
    return stack.up(session.engine)


def run_in_foreground(session: Session, on_ready: Callable[[], None]) -> None:
    stack.refuse_bad_options(session.engine, auto_started=bool(os.environ.get(AUTO_STARTED)))
    daemon.run(session.engine, on_ready)


def down(session: Session) -> bool:
    """Returns whether the stack was up."""
    return stack.down(session.home)


def health(session: Session, service: str) -> None:
    require_healthy(session.engine, service)


def info(session: Session) -> StackInfo:
    files = StackFiles(session.home)
    running, flower = files.stack(), files.flower()
    return StackInfo(
        slots=running.concurrency if running else 0,
        flower_url=flower.url if flower else None,
        flower_login=files.flower_login(),
        login_file=files.login,
        logs=session.home.folder("logs"),
    )
