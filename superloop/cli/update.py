"""`superloop update` merges the base branch into finished runs, and follows them."""

from typing import Annotated

from typer import Argument

from superloop.api import successors
from superloop.api.session import Session
from superloop.cli.shared import exit_codes, following
from superloop.cli.shared import options as o
from superloop.cli.shared.terminal import inform


def command(
    names: Annotated[list[str], Argument(metavar="RUN...", help=o.RUN_HELP, show_default=False)],
    detach: o.Detach = False,
    verbose: o.Verbose = None,
) -> int:
    codes = set()
    with Session(inform=inform) as session:
        for row in [*successors.update(session, names)]:
            if detach or not row.has_ended:
                codes.add(following.launched(session, row, detach=detach, verbose=bool(verbose)))
            if exit_codes.INTERRUPTED in codes:
                return exit_codes.INTERRUPTED
    return exit_codes.worst(codes)
