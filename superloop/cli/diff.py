"""`superloop diff` prints a run's change."""

import sys
from typing import Annotated

from typer import Option

from superloop.api import runs
from superloop.api.session import Session
from superloop.cli.shared import options as o
from superloop.cli.shared.terminal import inform
from superloop.model.text import visible


def command(
    run: o.MaybeRun = None,
    stat: Annotated[bool, Option("--stat", help="Only a summary.")] = False,
    since_last: Annotated[
        bool, Option("--since-last", help="Only what it did to its forerunner's work.")
    ] = False,
) -> None:
    on_terminal = sys.stdout.isatty()
    with Session(inform=inform) as session:
        name = runs.default_run(session) if run is None else run
        patch = runs.diff(session, name, stat=stat, binary=not on_terminal, since_last=since_last)
    if on_terminal:  # a pipe gets it byte for byte, so that it applies
        patch = visible(patch.decode(errors="surrogateescape")).encode()
    sys.stdout.buffer.write(patch)
