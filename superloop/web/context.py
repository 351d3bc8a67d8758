"""Holds what the routes share, and hands each request a session of its own."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from starlette.responses import ContentStream, StreamingResponse

from superloop.api.access import Keys
from superloop.api.session import Session
from superloop.web.guard import Attempts
from superloop.web.live import Hub
from superloop.web.replies import Refused


@dataclass(frozen=True)
class Server:
    session: Session
    keys: Keys
    attempts: Attempts
    hub: Hub

    @property
    def cookie(self) -> str:
        """The cookie's name has the node's id, because a browser shares cookies among a host's ports."""
        return f"superloop-{self.session.home.node}"


class RequestContext:
    """Holds one request's session, its rights, and the remarks that its use cases make."""

    def __init__(self, request: Request) -> None:
        self.request, self.notes = request, list[str]()
        self.server: Server = request.app.state.server
        self.session = self.server.session.for_request(self.notes.append)
        self.may_act = request.state.role == "full"

    def require_full(self) -> None:
        if not self.may_act:
            raise Refused(
                "forbidden", "A read-only token cannot see this, since it may hold an agent's secrets."
            )

    def stream(self, events: ContentStream) -> StreamingResponse:
        self.server.hub.require_room()
        return StreamingResponse(events, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


Context = Annotated[RequestContext, Depends()]
