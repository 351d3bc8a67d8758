"""Holds what the routes share, and hands each request a session of its own."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from starlette.responses import StreamingResponse

from superloop.api.access import Keys
from superloop.api.session import Session
from superloop.web.guard import Attempts, session_secret
from superloop.web.live import Hub
from superloop.web.replies import Refused


@dataclass(frozen=True)
class Server:
    session: Session
    keys: Keys
    attempts: Attempts
    hub: Hub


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

    def stream(self, events: AsyncGenerator[str]) -> StreamingResponse:
        self.server.hub.require_room()
        return StreamingResponse(
            self._until_sign_out(events), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"}
        )

    async def _until_sign_out(self, events: AsyncGenerator[str]) -> AsyncGenerator[str]:
        secret = session_secret(self.request)
        async with aclosing(events):
            async for event in events:
                if secret and not self.server.keys.role_of_session(secret):
                    return
                yield event


Context = Annotated[RequestContext, Depends()]
