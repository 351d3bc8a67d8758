"""`superloop worker` runs one Celery worker in the foreground."""

from superloop.api import serving
from superloop.api.session import Session
from superloop.cli.shared import options as o
from superloop.cli.shared.terminal import inform


def command(concurrency: o.Concurrency = None) -> None:
    with Session(inform=inform, concurrency=concurrency) as session:
        serving.worker(session)
