"""`superloop revise` starts a feedback round on a finished run."""

from typing import Annotated

from typer import Argument

from superloop.api import successors
from superloop.api.session import Session
from superloop.cli.shared import following
from superloop.cli.shared import options as o
from superloop.cli.shared.options import Many, option
from superloop.cli.shared.terminal import inform


def command(
    run: o.RunName,
    feedback: Annotated[str, Argument(metavar="TEXT", help="What should be different.", show_default=False)],
    check: Annotated[Many, option("--check", metavar="CMD", help="One more check. Repeatable.")] = None,
    detach: o.Detach = False,
    verbose: o.Verbose = None,
) -> int:
    with Session(inform=inform) as session:
        row = successors.revise(session, run, feedback, check or [])
        return following.launched(session, row, detach=detach, verbose=bool(verbose))
