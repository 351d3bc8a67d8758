"""Decides who may use the server. A link and a session come from a token, and hold none."""

import hmac
import secrets
import socket
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, Self
from urllib.parse import urlencode

from superloop.api.session import Session
from superloop.model.errors import Problem, Unreachable
from superloop.services import stack
from superloop.services.browser_sessions import BrowserSessions
from superloop.services.dashboard import Dashboard
from superloop.services.state import StackFiles
from superloop.store.requests import Requests

Role = Literal["full", "read"]
LINK_SECONDS = 600
START_SECONDS = 60


@dataclass(frozen=True)
class Keys:
    tokens: dict[Role, str]
    sessions: BrowserSessions

    @classmethod
    def of(cls, session: Session) -> Self:
        dashboard = Dashboard(session.home, session.config)
        tokens = dashboard.tokens()
        sessions = BrowserSessions(dashboard.folder / "web-sessions", tokens)
        return cls({"full": tokens.full, "read": tokens.read_only}, sessions)

    def role_of_token(self, token: str) -> Role | None:
        return next((role for role, own in self.tokens.items() if _same(token, own)), None)

    def open_session(self, role: Role) -> str:
        return self.sessions.open(self.tokens[role])

    def role_of_session(self, secret: str) -> Role | None:
        return self.role_of_token(self.sessions.token_of(secret) or "")

    def link_code(self, role: Role) -> str:
        claim = f"{int(time.time()) + LINK_SECONDS}.{secrets.token_hex(8)}"
        return f"{claim}.{self._signature(role, claim)}"

    def role_of_link(self, code: str) -> Role | None:
        claim, _, signature = code.rpartition(".")
        signer = next((role for role in self.tokens if _same(signature, self._signature(role, claim))), None)
        return signer if signer and int(claim.partition(".")[0]) > time.time() else None

    def _signature(self, role: Role, claim: str) -> str:
        signed = f"link {claim}".encode(errors="replace")
        return hmac.digest(self.tokens[role].encode(), signed, "sha256").hex()


def is_first_use(session: Session, link: str) -> bool:
    return Requests(session.engine.redis, f"link {link}").take_turn(LINK_SECONDS) is not None


def listening(session: Session) -> AbstractContextManager[socket.socket]:
    return Dashboard(session.home, session.config).listening()


def url(session: Session, *, wait: bool = False) -> str | None:
    """Returns the dashboard's address. With `wait`, it waits for one that the local stack is starting."""
    dashboard, deadline = Dashboard(session.home, session.config), time.monotonic() + START_SECONDS
    running = StackFiles(session.home).stack()
    while wait and running and "web" in running.pids and not (dashboard.is_served and dashboard.own_url):
        if time.monotonic() > deadline:
            raise Unreachable(f"The dashboard did not come up. See {session.home.log('web')}.")
        time.sleep(0.05)
    return dashboard.url if dashboard.is_served or session.config.web_url else None


def link(session: Session, run: str | None, role: Role) -> str:
    """Returns a link that signs in, once. The code is in the fragment, which no server or proxy is sent."""
    page = f"/runs/{session.find(run).id}" if run else "/"
    if session.config.web and not Dashboard(session.home, session.config).is_served:
        stack.start_if_needed(session.engine)
    if not (address := url(session, wait=True)):
        raise Problem(
            "No dashboard is served here. Run `superloop web`; or set web-url and web-token to those of one."
        )
    return f"{address}/sign-in?{urlencode({'next': page}, safe='/')}#{Keys.of(session).link_code(role)}"


def _same(given: str, own: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), own.encode())
