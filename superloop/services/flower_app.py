"""Puts every route of Flower behind its login. Flower itself leaves some open, such as /metrics."""

import hmac
from typing import Any

from flower.app import Flower
from tornado.httputil import HTTPHeaders, HTTPServerRequest
from tornado.web import OutputTransform, RequestHandler

from superloop.services.state import basic_authorization


class GuardedFlower(Flower):  # type: ignore[misc]
    def __init__(self, **settings: Any) -> None:
        super().__init__(transforms=[_NoFraming], **settings)

    def find_handler(self, request: HTTPServerRequest, **options: Any) -> Any:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if hmac.compare_digest(given, basic_authorization(self.options.basic_auth[0]).encode()):
            return super().find_handler(request, **options)
        return self.get_handler_delegate(request, _AskForLogin)


class _AskForLogin(RequestHandler):
    def check_xsrf_cookie(self) -> None:
        """Does nothing, so that a POST is asked for the login too."""

    def prepare(self) -> None:
        self.set_status(401)
        self.set_header("WWW-Authenticate", 'Basic realm="flower"')
        self.finish("Give Flower's login, which `superloop up` prints.")


class _NoFraming(OutputTransform):
    """Keeps another server's page from showing Flower in a frame, and steering a click to Terminate."""

    def transform_first_chunk(
        self, status_code: int, headers: HTTPHeaders, chunk: bytes, finishing: bool
    ) -> tuple[int, HTTPHeaders, bytes]:
        headers["X-Frame-Options"] = "DENY"
        return status_code, headers, chunk
