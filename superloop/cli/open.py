"""`superloop open` prints a link that signs in to the dashboard, and opens it where there is a browser."""

import os
import sys
import webbrowser
from typing import Annotated

from typer import Option

from superloop.api import access
from superloop.api.session import Session
from superloop.cli.shared import options as o
from superloop.cli.shared.terminal import inform, show


def command(
    run: o.MaybeRun = None,
    read_only: Annotated[bool, Option("--read-only", help="For somebody who may only look.")] = False,
    only_print: Annotated[bool, Option("--print", help="Do not open it, as for a phone.")] = False,
) -> None:
    with Session(inform=inform) as session:
        link = access.link(session, run, "read" if read_only else "full")
    show(link)
    inform("The link works once, within 10 minutes.")
    # Without a screen, `webbrowser` would start a text browser in this terminal.
    has_screen = sys.platform == "darwin" or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    )
    if has_screen and not (only_print or read_only):
        webbrowser.open(link)
