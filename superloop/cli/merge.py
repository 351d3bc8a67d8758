"""`superloop merge` merges a completed run into the user's branch."""

from typing import Annotated

from superloop.api import finishing
from superloop.api.session import Session
from superloop.cli.shared import options as o
from superloop.cli.shared import text
from superloop.cli.shared.options import One, option
from superloop.cli.shared.terminal import inform, show


def command(
    run: o.RunName,
    into: Annotated[One, option("--into", metavar="BRANCH", help="Not the run's base branch.")] = None,
) -> None:
    with Session(inform=inform) as session:
        show(text.merged(finishing.merge(session, run, into)))
