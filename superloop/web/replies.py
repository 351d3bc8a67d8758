"""Turns errors into replies: JSON for a program or the pages' script, and a page for a browser."""

from collections.abc import Iterable, Mapping
from http import HTTPStatus

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from superloop.api import pages
from superloop.model.text import masked, plain

API = "/api/v1"
STATUSES = {
    "bad_input": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "bad_method": 405,
    "conflict": 409,
    "too_large": 413,
    "failed": 422,
    "unreadable": 422,
    "too_many": 429,
    "internal": 500,
    "unreachable": 503,
}
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "60"}}


class Error(BaseModel):
    kind: str
    message: str


class ErrorReply(BaseModel):
    error: Error


class Refused(Exception):
    """The server itself refuses a request, for a reason that the application layer does not know."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def wants_json(request: Request) -> bool:
    is_api = str(request.scope["path"]).startswith("/api/")
    return is_api or "application/json" in request.headers.get("accept", "")


def error(request: Request, kind: str, message: str) -> Response:
    status, message = STATUSES.get(kind, 422), masked(plain(message))
    if wants_json(request):
        return JSONResponse({"error": {"kind": kind, "message": message}}, status, HEADERS.get(status))
    return HTMLResponse(pages.message(HTTPStatus(status).phrase, message), status, HEADERS.get(status))


def first_fault(errors: Iterable[Mapping[str, object]]) -> str:
    """Words pydantic's first complaint, without the value, which may be long or secret."""
    first = next(iter(errors))
    place = first["loc"]
    assert isinstance(place, tuple)
    return f"{'.'.join(map(str, place)).removeprefix('body.')}: {first['msg']}."
