"""Stops a run for `pause` or `cancel`, and prints how it stands."""

from superloop.api import runs, steering
from superloop.api.session import Session
from superloop.cli.shared import text
from superloop.cli.shared.terminal import inform, show
from superloop.model.status import Reason, Stop


def stop(name: str, asked: Stop) -> None:
    with Session(inform=inform) as session:
        info = steering.stop(session, name, asked).info
        if info.reason == Reason.DAMAGED:
            show(f"Run {info.id} is CANCELLED (damaged). Its files, if any, stay in {info.workspace}.")
        elif steering.is_stopping(session, info.id):
            show(f"Asked node {info.node} to {asked} run {info.id}.")
        else:
            show(text.conclusion(runs.page(session, info.id)))
