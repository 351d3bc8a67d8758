"""Redis servers that a test starts, as an operator would."""

import socket
import subprocess
import tempfile
from contextlib import contextmanager

from superloop.services.valkey import server_program
from superloop.store.connection import Connection
from tests.harness.waiting import until


@contextmanager
def serving(url, *options):
    """Runs a server with these options, and yields a connection to it."""
    command = [server_program(), "--port", "0", "--bind", "127.0.0.1", "--save", "", *map(str, options)]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server,
    ):
        try:
            until((connection := Connection(url)).answers, "Redis")
            yield connection
        finally:
            server.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
