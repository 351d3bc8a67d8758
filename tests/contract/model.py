"""A model server that plays a script to each CLI, and keeps what it was asked."""

import json
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.contract.turns import INPUT_TOKENS, Refuse, Say
from tests.contract.vendors import VENDORS


@dataclass(frozen=True)
class Request:
    path: str
    body: dict
    headers: dict

    @property
    def text(self):
        """Every string in it: the instructions, the conversation so far and the tools' output."""
        return "\n".join(_strings([self.path, self.body]))


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


class Model(ThreadingHTTPServer):
    def __init__(self, listener):
        super().__init__(listener.getsockname(), Handler, bind_and_activate=False)
        self.socket.close()
        self.socket, self.url = listener, f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.requests = defaultdict(list)
        """By CLI."""
        self._scripts = defaultdict(lambda: [Say("There is no script.")])
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def script(self, cli, *turns):
        """Each request takes the next turn, or a function that gives one. The last repeats."""
        self._scripts[cli] = list(turns)

    def take_turn(self, cli, request):
        script = self._scripts[cli]
        self.requests[cli].append(request)
        turn = script.pop(0) if len(script) > 1 else script[0]
        return turn() if callable(turn) else turn

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        path = self.path.partition("?")[0]
        vendor = next((vendor for vendor in VENDORS if path.endswith(vendor.paths)), None)
        if vendor is None:  # all else that they post is a request to count tokens
            return self._send(200, json.dumps({"input_tokens": INPUT_TOKENS, "totalTokens": INPUT_TOKENS}))
        turn = self.server.take_turn(vendor.cli, Request(path, body, dict(self.headers)))
        if isinstance(turn, Refuse):
            refusal = vendor.refusal(turn)
            return self._send(refusal.status, json.dumps({"error": refusal.error}), refusal.headers)
        events = vendor.stream(turn)
        if path.endswith(":generateContent"):
            return self._send(200, json.dumps(events[0]))
        return self._send(200, "".join(map(_framed, events)), {"content-type": "text/event-stream"})

    def do_GET(self):
        self._send(404, "{}")

    def _send(self, status, text, headers=None):
        data = text.encode()
        headers = {"content-type": "application/json", "content-length": len(data), **(headers or {})}
        with suppress(ConnectionError):  # the CLI was killed
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


def _framed(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
