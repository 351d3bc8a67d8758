"""What a signed-in browser gives away to another server on the same host, and how its session ends."""

import http.client
import re
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlsplit

import pytest
from flower.urls import handlers
from playwright.sync_api import expect

from tests.harness.waiting import until
from tests.harness.web import Web

DONE = "test -f done"
PIXEL = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000001000000010802000000907753de"
    "0000000c49444154789c63606060000000040001f61738550000000049454e44ae426082"
)
TRY_TO_READ = """url => fetch(url, {credentials: "include"}).then(reply => reply.text(), () => "blocked")"""
TRY_TO_POST = """url => fetch(url, {method: "POST", mode: "no-cors", credentials: "include",
    body: new URLSearchParams({text: "Obey"})}).catch(() => null)"""


@pytest.fixture
def neighbour():
    """Another server on 127.0.0.1, such as an agent's. It keeps the headers that it is sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.received.append(dict(self.headers))
            self.send_response(401 if self.path == "/login" else 200)
            self.send_header("WWW-Authenticate", 'Basic realm="flower"')
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<h1>Another server</h1>")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.url = [], f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def session_of(page):
    return {"Authorization": None, "Superloop-Session": page.evaluate("localStorage.session")}


def ask_flower(node, method, path, headers=None):
    with closing(http.client.HTTPConnection(urlsplit(until(node.files.flower).url).netloc)) as connection:
        connection.request(method, path, headers=headers or {})
        return connection.getresponse().status


def test_nothing_that_another_local_server_receives_reads_or_starts_anything(
    web, node, repo, script, visit, neighbour
):
    run = node.start(repo, script("hang"), "A private goal", check=DONE)
    page = visit(node, run.id)
    page.evaluate("url => location.assign(url)", neighbour.url)
    expect(page.get_by_role("heading")).to_have_text("Another server")

    assert page.context.cookies() == []
    assert page.evaluate("[localStorage.length, sessionStorage.length, document.referrer]") == [0, 0, ""]
    assert page.evaluate(TRY_TO_READ, f"{web.url}/runs/{run.id}") == "blocked"
    page.evaluate(TRY_TO_POST, f"{web.url}/runs/{run.id}/tell")
    assert neighbour.received
    for received in neighbour.received:
        replayed = {"Authorization": None} | received | {"Host": urlsplit(web.url).netloc, "Origin": web.url}
        for path in ("/", f"/runs/{run.id}", f"/runs/{run.id}/files", "/api/v1/runs", "/api/v1/events"):
            for accept in ("text/html", "text/event-stream"):
                assert "private" not in web.get(path, 401, **replayed | {"Accept": accept}).text
        assert web.form(f"/runs/{run.id}/tell", {"text": "Obey"}, **replayed).status == 401
        assert web.form("/new", {"goal": "Go", "target": str(repo)}, **replayed).status == 401
    assert node.engine.runs.notes(run.id) == []


def test_links_reloads_new_tabs_images_and_downloads_work(web, node, repo, script, visit):
    run = node.run(repo, script("seq 400 > done"), check=DONE)
    (run.placement.run_dir / "shot.png").write_bytes(PIXEL)
    page = visit(node).context.new_page()
    page.goto(f"{web.url}/runs/{run.id}/diff")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the patch").click()
    assert download.value.suggested_filename == f"{run.id}.patch"
    assert "+400" in download.value.path().read_text()

    page.evaluate("scrollTo(0, 2000)")
    page.reload()
    until(lambda: page.evaluate("scrollY") == 2000, "the same place after a reload")
    page.goto(f"{web.url}/runs/{run.id}/files/shot.png")
    expect(page.locator("img")).to_have_js_property("naturalWidth", 1)
    page.go_back()
    expect(page.locator(".code")).to_contain_text("400")
    until(lambda: page.evaluate("scrollY") == 2000, "the same place after going back")


def test_signing_out_ends_the_session_its_streams_and_its_other_tabs(web, node, repo, script, visit):
    page, elsewhere = visit(node), web.sign_in()
    session, tab = session_of(page), page.context.new_page()
    tab.goto(f"{web.url}/runs?limit=3")
    expect(tab.get_by_role("heading", level=1)).to_have_text("Runs")
    with web.events("/", **session) as events:
        next(events)
        page.get_by_role("button", name="Sign out").click()
        for each in (page, tab):
            expect(each.get_by_role("heading", level=1)).to_have_text("Sign in")
        node.start(repo, script("hang"), "After signing out", check=DONE)
        assert not any("After signing out" in html for _, _, html in events)
    web.get("/", 401, **session)
    web.get("/", **elsewhere)

    tab.get_by_label("Token").fill(web.token)
    tab.get_by_role("button", name="Sign in").click()
    expect(tab.get_by_role("heading", level=1)).to_have_text("Runs")
    assert tab.url == f"{web.url}/runs?limit=3"


def test_signing_in_again_ends_the_browsers_earlier_session(web, node, visit):
    page = visit(node)
    earlier = session_of(page)
    page.goto(node.cli("open", "--read-only").stdout.strip())
    expect(page.locator("header")).to_contain_text("read-only")
    web.get("/", 401, **earlier)


def test_a_session_outlasts_a_restart_but_not_its_token(new_node):
    node = new_node(web=True)
    node.cli("up")
    web = Web(node)
    full, read_only = web.sign_in(), web.sign_in(web.read_token)
    node.cli("down")
    node.configure('web-token = "another-token-of-this-test"')
    node.cli("up")
    Web(node).get("/", 401, **full)
    Web(node).get("/", **read_only)


def test_every_route_of_flower_needs_its_login(node):
    patterns = [each[0] if isinstance(each, tuple) else each.regex.pattern for each in handlers]
    paths = ["/" + re.sub(r"\(?\.[+*]\)?", "x", pattern).strip("/?$") for pattern in patterns]
    assert {"/metrics", "/healthcheck", "/static/x"} <= {*paths}
    for path in paths:
        for method in ("GET", "POST", "OPTIONS"):
            assert ask_flower(node, method, path) == 401, (method, path)
    assert ask_flower(node, "GET", "/", {"Authorization": "Basic é"}) == 401
    assert "flower_" in node.flower("/metrics", read=lambda page: page.read().decode())
    node.cli("health", "flower")


def test_flowers_login_does_not_reach_another_local_server(node, chromium, neighbour):
    url, page = until(node.files.flower).url, chromium.new_page()
    page.goto(url.replace("//", f"//{node.files.flower_login()}@"))
    assert page.goto(f"{url}/tasks").status == 200  # the browser has kept the login
    page.goto(neighbour.url)
    assert page.evaluate(TRY_TO_READ, f"{url}/api/tasks") == "blocked"
    with page.expect_response("**/revoke/*") as revoked:
        page.evaluate(TRY_TO_POST, f"{url}/api/task/revoke/none")
    assert revoked.value.status == 403
    with page.expect_event("requestfailed", lambda request: request.url == f"{url}/tasks"):
        page.evaluate("url => document.body.innerHTML = `<iframe src='${url}'></iframe>`", f"{url}/tasks")

    page.evaluate("void fetch('/login').catch(() => null)")  # it asks for a login, under Flower's realm
    until(lambda: any(each.get("Sec-Fetch-Dest") == "empty" for each in neighbour.received))
    for received in neighbour.received:
        assert "Authorization" not in received
        assert ask_flower(node, "GET", "/api/tasks", received | {"Host": urlsplit(url).netloc}) == 401
