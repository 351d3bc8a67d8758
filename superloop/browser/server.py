"""Serves the current folder for the length of a visit, with the project's own command or as plain files."""

import shlex
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import psutil

from superloop.model.errors import BadInput, Problem
from superloop.model.text import plain
from superloop.process.check import shell_on

PORT = "{port}"
LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1")
FILE_SERVER = f"exec {shlex.quote(sys.executable)} -I -m http.server --bind 127.0.0.1 {PORT}"
START_SECONDS, POLL_SECONDS, OUTPUT_CHARACTERS = 60, 0.05, 1500


@contextmanager
def serving(command: str | None, url: str, env: Mapping[str, str]) -> Iterator[str]:
    """Starts the server, on a free port unless the URL names one, and yields the page's whole URL."""
    host, fixed_port, path = _parts(url)
    port = fixed_port or _free_port()
    if _listens(host, port):
        raise Problem(f"Port {port} is in use, so the page would not be this folder's. Use {PORT} for it.")
    with tempfile.TemporaryFile() as output:
        server = psutil.Popen(
            [shell_on(env.get("PATH")), "-c", (command or FILE_SERVER).replace(PORT, str(port))],
            env={**env, "PORT": str(port), "BROWSER": "none"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        try:
            if fault := _wait_for(server, host, port):
                output.seek(0)
                said = plain(output.read().decode(errors="replace"))[-OUTPUT_CHARACTERS:]
                raise Problem(f"The server {fault}. It must stay in the foreground, on port {PORT}.\n{said}")
            yield f"http://{f'[{host}]' if ':' in host else host}:{port}{path}"
        finally:
            _stop(server)


def _parts(url: str) -> tuple[str, int | None, str]:
    """Returns a URL's host, its port if it names one, and all that follows."""
    text = url.replace(f":{PORT}", "")
    if "://" not in text:
        text = f"http://{text}" if text.startswith(LOCAL_HOSTS) else f"http://localhost/{text.lstrip('/')}"
    try:
        parts = urlsplit(text)
        if parts.scheme == "http" and parts.hostname in LOCAL_HOSTS:
            return parts.hostname, parts.port, parts._replace(scheme="", netloc="").geturl() or "/"
    except ValueError as error:
        raise BadInput(f"{url} is not a URL: {error}.") from None
    raise BadInput(f"{url} is not served from this folder. Give a path, or an http://localhost URL.")


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _listens(host: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((host, port), timeout=1):
        return True
    return False


def _wait_for(server: psutil.Popen, host: str, port: int) -> str | None:
    """Returns None once the server listens, or else says what it did."""
    deadline = time.monotonic() + START_SECONDS
    while not _listens(host, port):
        if server.poll() is not None:
            return f"exited with {server.returncode} before it listened"
        if time.monotonic() > deadline:
            return f"did not listen on port {port} within {START_SECONDS} s"
        time.sleep(POLL_SECONDS)
    return None


def _stop(server: psutil.Popen) -> None:
    with suppress(psutil.NoSuchProcess):
        for process in [server, *server.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    server.wait()
