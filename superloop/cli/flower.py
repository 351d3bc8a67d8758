"""`superloop flower` runs Flower in the foreground."""

from superloop.api import serving
from superloop.api.session import Session
from superloop.cli.shared import options as o
from superloop.cli.shared.terminal import inform


def command(flower_port: o.FlowerPort = None) -> None:
    with Session(inform=inform, flower_port=flower_port) as session:
        serving.flower(session)
