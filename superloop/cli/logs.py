"""`superloop logs` prints a run's log."""

from typing import Annotated

from typer import Option

from superloop.api import runs
from superloop.api.session import Session
from superloop.cli.shared import options as o
from superloop.cli.shared import text
from superloop.cli.shared.terminal import inform, show


def command(
    run: o.MaybeRun = None,
    follow: Annotated[bool, Option("-f", "--follow", help="Go on until the run stops.")] = False,
) -> None:
    with Session(inform=inform) as session:
        for _, entries in runs.follow(session, runs.default_run(session) if run is None else run):
            for entry in entries:
                show(text.log_line(entry))
            if not follow:
                break
