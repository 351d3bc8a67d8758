"""Runs with and without the sandbox, and listeners for them to try."""

import socket
import socketserver
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from textwrap import dedent

from superloop.model.status import Status

DONE = "test -f done"
GET = """python -c 'import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())'"""
"""A command that prints what a URL gives, through any proxy in its environment."""
THROUGH_PROXY = f"no_proxy= NO_PROXY= {GET}"


class Trial:
    """Starts runs of a scripted agent, whose own folder is the only extra path in the sandbox."""

    def __init__(self, node, repo, script, *, confined):
        self.node, self.repo, self._script, self.confined = node, repo, script, confined
        self.escapes = not confined
        """What a test expects of an agent that tries to get out."""

    def start(self, body="", roles=None, **options):
        self.agent = self._script(f'start="$PWD"\n{dedent(body)}\ntouch "$start/done"', **roles or {})
        writable = [str(self.agent.folder), *options.pop("sandbox_write", [])]
        options = {"check": [DONE], "sandbox": self.confined, "sandbox_write": writable, **options}
        return self.node.start(self.repo, self.agent, **options)

    def complete(self, body="", roles=None, **options):
        run = self.node.work_off(self.start(body, roles, **options))
        assert run.status is Status.COMPLETED, self.node.log(run)
        return run

    def marks(self):
        return {file.name for file in (self.agent.folder / "marks").iterdir()}


@contextmanager
def listening(address, answer="Hello"):
    """Yields an HTTP server, on a TCP address or a socket's path, whose `seen` lists its requests."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append((self.requestline, dict(self.headers)))
            self.send_response(200)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer.encode())

        def do_CONNECT(self):
            server.seen.append((self.requestline, dict(self.headers)))
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            self.wfile.write(self.rfile.readline().upper())

        def log_message(self, *_):
            pass

    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET if isinstance(address, tuple) else socket.AF_UNIX
        daemon_threads = True

    with Server(address, Handler) as server:
        server.seen, server.port = [], server.server_address[1]
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
