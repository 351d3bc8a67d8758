"""`superloop health` is what a container's health check runs."""

from typing import Annotated

from typer import Argument

from superloop.api import stack
from superloop.api.session import Session
from superloop.cli.shared.terminal import inform, show


def command(
    service: Annotated[str, Argument(metavar="SERVICE", help="worker, beat, flower or web.")],
) -> None:
    with Session(inform=inform) as session:
        stack.health(session, service)
    show(f"The {service} is healthy.")
