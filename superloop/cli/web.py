"""`superloop web` serves the dashboard and the HTTP API in the foreground."""

from superloop.api.session import Session
from superloop.cli.shared import options as o
from superloop.cli.shared.terminal import inform
from superloop.web import server


def command(web_port: o.WebPort = None) -> None:
    with Session(inform=inform, web_port=web_port) as session:
        server.serve(session)
