"""Talks to a node's dashboard: over HTTP as a program would, and through Chromium as a person would."""

import http.client
import json
from contextlib import closing, contextmanager
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from superloop.config.load import node_config
from superloop.services.dashboard import Dashboard
from tests.harness.waiting import PATIENCE_SECONDS, until


class Reply(NamedTuple):
    status: int
    headers: object
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Web:
    def __init__(self, node):
        self.node, self._dashboard = node, Dashboard(node.home, node_config(node.home))
        self.url = until(lambda: self._dashboard.is_served and self._dashboard.own_url, "the dashboard")
        self.token, self.read_token = self._dashboard.tokens()

    def connect(self, source="127.0.0.1"):
        """Each loopback address has a count of wrong tokens of its own."""
        return http.client.HTTPConnection(
            urlsplit(self.url).netloc, timeout=PATIENCE_SECONDS, source_address=(source, 0)
        )

    def send(self, method, path, body=None, source="127.0.0.1", **headers):
        """A header whose value is None is left out."""
        headers = {"Authorization": f"Bearer {self.token}"} | {
            k.replace("_", "-"): v for k, v in headers.items()
        }
        with closing(self.connect(source)) as connection:
            connection.request(
                method, path, body, {name: value for name, value in headers.items() if value is not None}
            )
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read().decode(errors="replace"))

    def get(self, path, status=200, **headers):
        return _expecting(status, self.send("GET", path, **headers))

    def api(self, method, path, body=None, status=200, **headers):
        text = None if body is None else json.dumps(body)
        return _expecting(
            status, self.send(method, f"/api/v1{path}", text, Content_Type="application/json", **headers)
        )

    def form(self, path, fields, **headers):
        return self.send("POST", path, urlencode(fields, doseq=True), **{"Origin": self.url} | headers)

    def sign_in(self, token=None, **headers):
        """Returns the headers with which a browser that has signed in asks for a page."""
        reply = self.form("/sign-in", {"token": token or self.token}, Authorization=None, **headers)
        return {"Authorization": None, "Superloop-Session": _expecting(200, reply).json["session"]}

    def finished(self, operation):
        return self.api("GET", f"/operations/{operation['id']}?timeout={PATIENCE_SECONDS}").json

    @contextmanager
    def events(self, path="/api/v1/events", **headers):
        """Yields an iterator of (name, id, data)."""
        with closing(self.connect()) as connection:
            own = {"Authorization": f"Bearer {self.token}", "Accept": "text/event-stream"}
            connection.request("GET", path, headers={k: v for k, v in (own | headers).items() if v})
            with connection.getresponse() as reply:
                assert reply.status == 200
                yield _parsed(reply)


def _parsed(stream):
    fields = {}
    for line in stream:
        name, _, value = line.decode().rstrip("\n").partition(": ")
        fields[name] = value
        if name == "data":
            yield fields["event"], fields.get("id"), json.loads(value)


def _expecting(status, reply):
    assert reply.status == status, reply.text
    return reply
