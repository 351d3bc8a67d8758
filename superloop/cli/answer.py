"""`superloop answer` answers the question that a run waits on."""

from typing import Annotated

from typer import Argument

from superloop.api import steering
from superloop.api.session import Session
from superloop.cli.shared import options as o
from superloop.cli.shared.options import One, option
from superloop.cli.shared.terminal import inform, show


def command(
    run: o.RunName,
    choice: Annotated[str, Argument(help="One of those that `status` shows.", show_default=False)],
    note: Annotated[One, option("--note", metavar="TEXT", help="More, in your own words.")] = None,
) -> None:
    with Session(inform=inform) as session:
        show(f"Run {steering.answer(session, run, choice, note).info.id} goes on.")
