"""`superloop mcp` serves the Model Context Protocol on stdio."""

from superloop.mcp_server import server


def command() -> None:
    server().run("stdio")
