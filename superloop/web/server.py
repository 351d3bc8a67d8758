"""Builds the web application, and serves it with uvicorn."""

import asyncio
import signal
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.routing import Route

from superloop.api import access
from superloop.api.access import Keys
from superloop.api.errors import Problem, problem_of
from superloop.api.session import Session
from superloop.web import api_routes, form_routes, page_routes, replies
from superloop.web.arguments import refuse_unread
from superloop.web.context import Server
from superloop.web.guard import Attempts, Guard
from superloop.web.live import Hub
from superloop.web.replies import Refused

KINDS = {404: "not_found", 405: "bad_method"}


def application(session: Session) -> Guard:
    server = Server(session, Keys.of(session), Attempts(), Hub(session))
    server.keys.sessions.remove_ended()

    @asynccontextmanager
    async def watching(_: FastAPI) -> AsyncIterator[None]:
        task = asyncio.create_task(server.hub.keep_watching())
        yield
        task.cancel()

    app = FastAPI(
        title="superloop",
        version="1",
        lifespan=watching,
        dependencies=[Depends(refuse_unread)],
        openapi_url=None,  # it is among the API's own routes, and FastAPI's pages for it load foreign scripts
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.server = server
    # `Guard` checks the token. This dependency only puts it into the schema.
    app.include_router(api_routes.router, dependencies=[Depends(HTTPBearer(auto_error=False))])
    app.include_router(page_routes.router)
    app.include_router(form_routes.router)
    for kind in (
        Problem,
        Refused,
        OSError,
        ValidationError,
        RequestValidationError,
        HTTPException,
        Exception,
    ):
        app.add_exception_handler(kind, _answer)
    return Guard(app, server.keys, server.attempts, session.config.web_url)


def _answer(request: Request, error: Exception) -> Response:
    kind, message = "internal", "superloop has a fault. The dashboard's log has the details."
    if isinstance(error, OSError):
        error = problem_of(error)
    if isinstance(error, Problem | Refused):
        kind, message = error.kind, str(error)
    elif isinstance(error, ValidationError | RequestValidationError):
        kind, message = "bad_input", replies.first_fault(error.errors())
    elif isinstance(error, HTTPException):
        kind, message = KINDS.get(error.status_code, "bad_input"), f"{error.detail}."
    reply = replies.error(request, kind, message)
    if kind == "bad_method":
        reply.headers["Allow"] = ", ".join(_methods_of(request.scope["path"]))
    return reply


def _methods_of(path: str) -> list[str]:
    """Starlette would name only those of the first route that has this path."""
    routes = [route for module in (api_routes, page_routes, form_routes) for route in module.router.routes]
    matching = [route for route in routes if isinstance(route, Route) and route.path_regex.match(path)]
    return sorted({method for route in matching for method in route.methods or ()})


class Uvicorn(uvicorn.Server):
    """A stream never ends by itself, so it is cut as soon as the server is asked to stop."""

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for connection in [*self.server_state.connections]:
            connection.transport.close()
        await super().shutdown(sockets)


def serve(session: Session) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # uvicorn raises it again once it has stopped
    app = application(session)
    session.connect()
    with access.listening(session) as listener:
        session.inform(f"Dashboard: {access.url(session)}. `superloop open` signs in.")
        # There is no access log, which would hold whatever a person pastes into an address.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=5,
        )
        Uvicorn(config).run([listener])
