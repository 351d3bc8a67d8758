"""Runs one service in the foreground. This is a module of its own because Celery is slow to import."""

from superloop.api.session import Session
from superloop.services import foreground


def worker(session: Session) -> None:
    foreground.worker(session.engine)


def beat(session: Session) -> None:
    foreground.beat(session.engine)


def flower(session: Session) -> None:
    foreground.flower(session.engine)
