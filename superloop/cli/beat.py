"""`superloop beat` runs celery-beat and the watchdog in the foreground."""

from superloop.api import serving
from superloop.api.session import Session
from superloop.cli.shared.terminal import inform


def command() -> None:
    with Session(inform=inform) as session:
        serving.beat(session)
