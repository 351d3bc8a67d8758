"""A proxy in front of a forge, which records its API's requests and makes them fail."""

import http.client
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def writes(self):
        return self.method != "GET" and not self.body.startswith(b'{"query":"query')


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        request = Request(self.command, self.path, dict(self.headers), self._body())
        status, headers, body = self.server.answer(request) or (None, None, None)
        if status is None:
            return  # the connection closes with no reply
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = serve

    def _body(self):
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`answer` takes a Request, and returns (status, headers, body) or None."""

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer, self.url = answer, f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Relay(Server):
    def __init__(self, port):
        super().__init__(self._relay)
        self._port, self.seen = port, []
        self.instead = lambda request: None
        """It may return a reply, and the forge is then not asked."""
        self.loses = lambda request: False
        """It is called once the forge has acted. If it returns True, the reply is lost."""

    def _relay(self, request):
        if reply := self.instead(request):
            return reply
        headers = {name: value for name, value in request.headers.items() if name != "Transfer-Encoding"}
        with closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=60)) as connection:
            connection.request(request.method, request.path, request.body, headers)
            response = connection.getresponse()
            reply = response.status, dict(response.headers), response.read()
        self.seen.append((request, reply[0]))
        return None if self.loses(request) else reply
