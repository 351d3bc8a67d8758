"""`superloop down` stops the local stack."""

from superloop.api import stack
from superloop.api.session import Session
from superloop.cli.shared.terminal import inform, launcher, show


def command() -> None:
    with Session(inform=inform) as session:
        was_up = stack.down(session)
    if was_up:
        show(f"The stack is down. `{launcher()} up` resumes unfinished runs.")
    else:
        show("The stack was not up.")
