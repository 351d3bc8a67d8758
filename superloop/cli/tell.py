"""`superloop tell` adds an instruction to a run's later agent calls."""

from typing import Annotated

from typer import Argument

from superloop.api import steering
from superloop.api.session import Session
from superloop.cli.shared import options as o
from superloop.cli.shared.terminal import inform, show


def command(run: o.RunName, text: Annotated[str, Argument(show_default=False)]) -> None:
    with Session(inform=inform) as session:
        show(f"Run {steering.tell(session, run, text).info.id} will be told in its next agent call.")
