"""Notices, sent to a server of the test's own. Also a login that expires in the night."""

import json
import socket
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from tests.harness import claude
from tests.harness.waiting import until
from tests.harness.web import Web

DONE = "test -f done"


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.accepts:
            self.server.titles.append(notice["title"].removeprefix("superloop: "))
            self.server.bodies.append(notice["message"])
        self.send_response(200 if self.server.accepts else 503)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint():
    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.titles, server.bodies, server.accepts = [], [], True
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_night_of_notices_survives_a_restart_and_an_endpoint_that_hangs(
    new_node, endpoint, repo, fake_claude, script, tmp_path
):
    expired = claude.failure("Your login has expired", api_error_status=401)
    agent = fake_claude(f"marked logged-in || {{ {expired}; }}; touch done; {claude.result()}")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ports = silent.getsockname()[1], endpoint.server_port
        node = new_node(
            f"notify = {[f'json://user:a-secret@127.0.0.1:{port}' for port in ports]}\nprobe-every = 0.5"
        )
        node.cli("up")
        (tmp_path / "batch.json").write_text(json.dumps([{"goal": "Go", "target": "app", "check": DONE}] * 2))
        runs = node.engine.runs.many(node.cli("submit", tmp_path / "batch.json").stdout.split())
        until(lambda: len(agent.calls()) > 3 and endpoint.titles)
        assert endpoint.titles == ["Agent claude is unavailable"]

        endpoint.accepts = False
        agent.mark("logged-in")
        assert [node.when(run, lambda now: now.at_rest).result.evidence for run in runs] == ["checked"] * 2
        assert {node.get(run).strikes for run in runs} == {0}
        stuck = node.run(repo, script(), check=DONE, max_calls=1)
        low = script(reviewer="""echo '{"score": 1, "issues": [], "suggestions": []}'""")
        failed = node.run(repo, low, workflow="review", iterations=1)
        node.cli("down")
    endpoint.accepts = True
    node.serve("beat")
    wanted = {f"Run {run.id} completed" for run in runs} | {f"Batch {runs[0].batch} has finished"}
    wanted |= {f"Run {stuck.id} needs you", f"Run {failed.id} failed"}
    until(lambda: {*endpoint.titles[1:]} == wanted, lambda: endpoint.titles)
    assert not any("a-secret" in log.read_text() for log in node.home.folder("logs").iterdir())


def test_a_url_that_apprise_cannot_use_is_refused_without_being_shown(new_node):
    said = new_node('notify = "nosuch://a-secret"').cli("up", code=2).stderr
    assert ("nosuch" in said, "a-secret" in said) == (True, False)


def test_a_notice_links_to_its_runs_page(new_node, endpoint, repo, script):
    node = new_node(f"notify = 'json://127.0.0.1:{endpoint.server_port}'", web=True)
    node.cli("up")
    run, web = node.run(repo, script("touch done"), check=DONE), Web(node)
    (body,) = until(lambda: endpoint.bodies)
    assert body.splitlines()[-1] == f"{web.url}/runs/{run.id}"
