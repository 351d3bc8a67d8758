"""The command that a container's health check runs."""

from typing import Annotated

from typer import Argument

from superloop.cli.terminal import show


def health(service: Annotated[str, Argument(metavar="SERVICE", help="worker, beat or flower.")]) -> None:
    """Exit 0 if this node's service is doing its work."""
    from superloop.services.connect import connected
    from superloop.services.health import require_healthy

    with connected() as engine:
        require_healthy(engine, service)
    show(f"The {service} is healthy.")
