"""Checks every request before any route sees it, because whoever can submit a run can run commands."""

import time
from collections import OrderedDict, deque
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from superloop.api import pages
from superloop.api.access import Keys, Role
from superloop.web import replies
from superloop.web.replies import Refused

MOST_BODY_BYTES = 4_000_000
MOST_PUBLIC_BYTES = 4000
MOST_WRONG = 10
"""One address may give this many wrong tokens in a minute."""
MOST_ADDRESSES = 10_000
PUBLIC = ("/healthcheck", "/sign-in", "/sign-out")
SESSION_HEADER = "Superloop-Session"
"""The script keeps the session in localStorage, which belongs to one port, and sends it in this header.

A cookie would not do, because a browser sends it to every port of the host.
"""
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' blob:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Attempts:
    """Counts each address's wrong tokens. Past the limit, even a right one is refused."""

    def __init__(self) -> None:
        self._wrong: OrderedDict[str, deque[float]] = OrderedDict()

    def require_allowed(self, request: Request) -> None:
        times = self._wrong.get(_address(request), deque())
        if len(times) == MOST_WRONG and times[0] > time.monotonic() - 60:
            raise Refused("too_many", f"{MOST_WRONG} wrong tokens came from this address. Wait a minute.")

    def note_wrong(self, request: Request) -> None:
        self._wrong.setdefault(_address(request), deque(maxlen=MOST_WRONG)).append(time.monotonic())
        if len(self._wrong) > MOST_ADDRESSES:
            self._wrong.popitem(last=False)


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys, attempts: Attempts, public_url: str | None) -> None:
        self._app, self._keys, self._attempts, self._url = app, keys, attempts, public_url

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        request = Request(scope, receive)
        try:
            self._require_own_site(request)
            request.state.role = role = self._role(request)
            body = await _body(request, MOST_BODY_BYTES if role == "full" else MOST_PUBLIC_BYTES)
        except ClientDisconnect:
            return None
        except Refused as refusal:
            return await _refusal(request, refusal)(scope, receive, with_headers)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, with_headers)

    def _require_own_site(self, request: Request) -> None:
        """Refuses a foreign host name (DNS rebinding), and a request from another site's page (CSRF)."""
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not self._is_own(host):
            raise Refused(
                "forbidden",
                "This server is not known by that host name. Set web-url to the one that you use.",
            )
        is_form = request.method not in ("GET", "HEAD") and not request.scope["path"].startswith("/api/")
        if is_form and origin is None:
            raise Refused("forbidden", "A form must come from this server's own pages. Programs use /api/v1.")
        if origin not in (None, f"http://{host}", self._url):
            raise Refused("forbidden", "The request comes from another site. Behind a proxy, set web-url.")

    def _is_own(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            is_named = name in ("localhost", urlsplit(self._url or "").hostname)
            return not set(host) & set("/@?#") and (is_named or bool(ip_address(name)))
        except ValueError:
            return False

    def _role(self, request: Request) -> Role | None:
        path, role = request.scope["path"], None
        if path in PUBLIC or path.startswith("/static/"):
            return None
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            self._attempts.require_allowed(request)
            if not (role := self._keys.role_of_token(token.strip())):
                self._attempts.note_wrong(request)
        elif not path.startswith("/api/"):
            role = self._keys.role_of_session(session_secret(request))
        if role is None:
            raise Refused("unauthorized", "Sign in, or send a valid token as `Authorization: Bearer TOKEN`.")
        if role == "read" and request.method not in ("GET", "HEAD"):
            raise Refused("forbidden", "This token is read-only.")
        return role


def session_secret(request: Request) -> str:
    return request.headers.get(SESSION_HEADER, "")


def _refusal(request: Request, refusal: Refused) -> Response:
    is_visit = request.method == "GET" and "text/html" in request.headers.get("accept", "")
    if refusal.kind == "unauthorized" and is_visit and not replies.wants_json(request):
        return HTMLResponse(pages.loading(), 401, replies.HEADERS[401])
    return replies.error(request, refusal.kind, str(refusal))


async def _body(request: Request, most: int) -> bytes:
    too_large = Refused("too_large", f"A request's body may have at most {most:,} bytes.")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise too_large
    return bytes(body)


def _address(request: Request) -> str:
    return request.client.host if request.client else ""
