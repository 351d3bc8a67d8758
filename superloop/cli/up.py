"""`superloop up` starts the local stack."""

import sys
from typing import Annotated

from typer import Option

from superloop.api import access, stack
from superloop.api.session import Session
from superloop.cli.shared import options as o
from superloop.cli.shared.terminal import inform, launcher, show


def command(
    concurrency: o.Concurrency = None,
    foreground: Annotated[bool, Option("--foreground", help="Stay here; Ctrl-C brings it down.")] = False,
    flower_port: o.FlowerPort = None,
    web_port: o.WebPort = None,
) -> None:
    with Session(
        inform=inform, concurrency=concurrency, flower_port=flower_port, web_port=web_port
    ) as session:
        if foreground:
            stack.run_in_foreground(
                session, lambda: _describe(session, with_login=sys.stdout.isatty(), in_foreground=True)
            )
            return
        if not stack.up(session) and (concurrency or flower_port or web_port):
            inform("The stack was up already, and keeps its options. `superloop down` first, to change them.")
        _describe(session, with_login=True)


def _describe(session: Session, *, with_login: bool, in_foreground: bool = False) -> None:
    """Prints the stack's addresses. Flower's login is left out where the text may end up in a log."""
    info = stack.info(session)
    show(f"The stack is up, with {info.slots} slot{'' if info.slots == 1 else 's'}.")
    if url := access.url(session, wait=not in_foreground):
        show(f"Web:    {url} ({launcher()} open signs in)")
    show(f"Flower: {info.flower_url or 'starting'}")
    show(f"Login:  {info.flower_login if with_login else f'see {info.login_file}'}")
    show(f"Logs:   {info.logs}")
