"""`superloop pause` stops a run until `continue`."""

from superloop.cli.shared import options as o
from superloop.cli.shared.stopping import stop
from superloop.model.status import Stop


def command(run: o.RunName) -> None:
    stop(run, Stop.PAUSE)
