"""Who may do what, and from where."""

import re
import socket
import subprocess
import sys
import time
from contextlib import closing

import pytest

from superloop.api import access
from superloop.api.access import Keys
from superloop.config.home import Home
from superloop.model.settings import Settings
from superloop.model.target import Target
from superloop.services.browser_sessions import SESSION_SECONDS, BrowserSessions
from superloop.web import api_routes, form_routes, page_routes
from superloop.web.guard import MOST_BODY_BYTES, MOST_WRONG, PUBLIC
from tests.harness.web import Web

ROUTES = [
    (method, re.sub(r"{[^}]*}", "x", route.path))
    for module in (api_routes, form_routes, page_routes)
    for route in module.router.routes
    for method in route.methods
    if route.path not in PUBLIC and not route.path.startswith("/static/")
]


def test_no_route_answers_without_a_token_and_a_read_only_one_changes_nothing(web):
    assert len(ROUTES) > 45
    for method, path in ROUTES:
        reply = web.send(method, path, Authorization=None, Origin=web.url)
        assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer"), path
        if method != "GET" or "/files" in path:
            assert (
                web.send(method, path, Authorization=f"Bearer {web.read_token}", Origin=web.url).status == 403
            ), path
    web.api("GET", "/runs", Authorization=f"Bearer {web.read_token}")


def test_a_session_holds_no_token_opens_pages_and_not_the_api(web):
    session = web.sign_in()
    assert web.token not in session["Superloop-Session"]
    policy = web.get("/", **session).headers["Content-Security-Policy"]
    assert ("default-src 'none'" in policy, "unsafe" in policy) == (True, False)
    web.get("/api/v1/runs", 401, **session)
    web.get("/", 401, Authorization=None, Superloop_Session=session["Superloop-Session"] + "0")
    web.get("/new", 403, **web.sign_in(web.read_token))


def test_a_link_signs_in_once_and_is_no_session(web, node):
    code = node.cli("open").stdout.strip().partition("#")[2]
    web.get("/", 401, Authorization=None, Superloop_Session=code)
    assert [web.form("/sign-in", {"token": code}, source="127.0.0.2").status for _ in range(2)] == [200, 401]


def test_a_link_and_a_session_expire_and_go_with_their_token(monkeypatch, tmp_path):
    def keys_with(read_token):
        tokens = {"full": "a" * 16, "read": read_token}
        return Keys(tokens, BrowserSessions(tmp_path / "sessions", tokens.values()))

    keys, changed = keys_with("b" * 16), keys_with("c" * 16)
    link, session, kept = keys.link_code("read"), keys.open_session("read"), keys.open_session("full")
    assert (keys.role_of_link(link), keys.role_of_session(session)) == ("read", "read")
    assert (changed.role_of_link(link), changed.role_of_session(session)) == (None, None)
    changed.sessions.remove_ended()
    assert (keys.role_of_session(session), changed.role_of_session(kept)) == (None, "full")
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + access.LINK_SECONDS + 1)
    assert (keys.role_of_link(link), keys.role_of_session(kept)) == (None, "full")
    monkeypatch.setattr(time, "time", lambda: now + SESSION_SECONDS + 1)
    assert keys.role_of_session(kept) is None


@pytest.mark.parametrize(
    "place", ["//other.example", "/\\other.example", "https://other.example", "/a\r\nX: y"]
)
def test_signing_in_leads_to_no_other_site(web, place):
    assert web.form("/sign-in", {"token": web.token, "next": place}).json["location"] == "/"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "[::1]:9"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "other.example@localhost"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_its_own_host_and_origin_are_served(web, headers, status):
    web.api("GET", "/status", status=status, **headers)


def test_a_form_from_elsewhere_does_nothing_even_with_the_session(web, node, repo, script):
    run, session = node.start(repo, script("hang"), check="false"), web.sign_in()
    for origin in (None, "http://127.0.0.1:9"):
        assert web.form(f"/runs/{run.id}/tell", {"text": "Obey"}, Origin=origin, **session).status == 403
    assert node.engine.runs.notes(run.id) == []
    for _ in range(2):
        reply = web.form(f"/runs/{run.id}/tell", {"text": "Obey"}, Idempotency_Key=run.id, **session)
        assert reply.status == 200
    assert node.engine.runs.notes(run.id) == ["Obey"]


def test_guessing_is_cut_off_for_that_address_alone(web):
    guesser = {"source": "127.0.0.3"}
    for n in range(MOST_WRONG // 2):
        web.api("GET", "/status", status=401, Authorization=f"Bearer guess{n}", **guesser)
        assert web.form("/sign-in", {"token": "guess"}, **guesser).status == 401
    assert web.api("GET", "/status", status=429, **guesser).headers["Retry-After"] == "60"
    assert web.form("/sign-in", {"token": web.token}, **guesser).status == 429
    web.api("GET", "/status")


def test_a_large_body_is_refused_before_it_is_read(web):
    assert web.send("POST", "/api/v1/runs", Content_Length=str(MOST_BODY_BYTES + 1)).status == 413
    with closing(web.connect()) as connection:
        connection.putrequest("POST", "/sign-in")
        for name, value in {"Origin": web.url, "Transfer-Encoding": "chunked"}.items():
            connection.putheader(name, value)
        connection.endheaders(b"2000\r\n" + b"x" * 0x2000 + b"\r\n")
        assert connection.getresponse().status == 413


def test_no_file_is_served_from_outside_a_runs_folder_and_secrets_are_masked(web, node, repo, script):
    run = node.run(repo, script("echo dummy-secret '<b>'; touch done"), check="test -f done")
    folder, files = run.placement.run_dir, f"/runs/{run.id}/files"
    (folder / "link").symlink_to(node.home.config)
    (folder / "link.png").symlink_to(node.home.config)
    (folder / "up").symlink_to(node.home.path)
    for path in (
        "link",
        "link.png",
        "up/config.toml",
        "../../config.toml",
        "%2e%2e/%2e%2e/config.toml",
        str(node.home.config),
        "logs",
    ):
        for prefix in ("", "/api/v1"):
            web.get(f"{prefix}{files}/{path}", 404)
    assert not re.search("link|config", web.api("GET", files).text)
    assert web.api("GET", f"{files}/transcripts/002-work-1/stdout").text == "*** <b>\n"
    assert "*** &lt;b&gt;" in web.get(f"{files}/transcripts/002-work-1/stdout").text


def test_the_settings_hold_and_no_token_is_logged(new_node):
    token, read_token = "full-token-of-this-test", "read-token-of-this-test"
    config = f'web-token = "{token}"\nweb-read-token = "{read_token}"\nweb-url = "HTTPS://Loop.example:443/"'
    node = new_node(config, web=True)
    said = node.cli("up").stdout
    web = Web(node)
    assert (web.token, web.read_token, web.url.startswith("http://127.0.0.1:")) == (token, read_token, True)
    assert node.cli("open").stdout.startswith("https://loop.example/sign-in?next=/#")
    proxied = {"Host": "loop.example", "Origin": "https://loop.example"}
    web.get("/", **web.sign_in(**proxied), **proxied)
    web.get(f"/?token={token}", 401, Authorization=None)
    web.send("GET", "/", Authorization=f"Bearer {token}\t\x7f")
    assert "served already" in node.cli("web", code=1).stderr
    node.cli("health", "web")
    with web.events() as events:
        next(events)
        node.cli("down")
    node.cli("health", "web", code=1)
    logs = "".join(file.read_text() for file in node.home.folder("logs").iterdir())
    assert not re.search("token-of-this-test|Traceback", said + logs)


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ('web-token = "too-short"', "16 to 200"),
        ('web-url = "https://loop.example/below"', "no path"),
        ('web-address = "192.0.2.200"', "cannot listen on 192.0.2.200"),
        ('flower-address = "192.0.2.200"', "Check flower-address"),
        (f'web-token = "{"a" * 16}"\nweb-read-token = "{"a" * 16}"', "are the same"),
    ],
)
def test_a_mistaken_setting_is_named_before_anything_starts(new_node, config, words):
    said = new_node(config, web=True).cli("up", code=2).stderr
    assert (words in said, "too-short" in said) == (True, False)


def test_neither_help_nor_a_worker_imports_a_server():
    modules = (
        "cli.main",
        "cli.start",
        "cli.up",
        "cli.open",
        "cli.worker",
        "tasks.step",
        "tasks.operation",
        "beat.watchdog",
    )
    program = f"import sys, {', '.join(f'superloop.{each}' for each in modules)}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "superloop.tasks.step" in loaded
    assert not {"fastapi", "starlette", "uvicorn", "mcp", "superloop.web", "superloop.api.pages"} & {*loaded}


def test_a_run_starts_though_the_dashboards_port_is_taken(new_node, repo):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        node = new_node(web=True, SUPERLOOP_WEB_PORT=str(taken.getsockname()[1]))
        node.cli("start", "Go", "-d", repo, "--adapter-command", "touch done", "--check", "test -f done")
    assert Web(node).api("GET", "/runs").json["runs"][0]["status"] == "COMPLETED"


def test_the_password_of_a_url_with_no_path_does_not_name_the_workspace(tmp_path):
    target = Target(location="http://bob:a-password@host.example/", is_url=True)
    assert Home(tmp_path).folders_of("0" * 8, Settings(), target)[1].name == "host.example"
