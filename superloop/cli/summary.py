"""`superloop summary` prints Markdown for a pull request."""

from superloop.api import finishing, runs
from superloop.api.session import Session
from superloop.cli.shared import options as o
from superloop.cli.shared.terminal import inform, show


def command(run: o.MaybeRun = None) -> None:
    with Session(inform=inform) as session:
        show(finishing.summary(session, runs.default_run(session) if run is None else run))
