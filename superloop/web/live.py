"""Keeps open pages up to date. One task watches Redis, and a page is rendered once for all its viewers."""

import asyncio
import json
import logging
import time
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from starlette.concurrency import run_in_threadpool

from superloop.api import feed
from superloop.api.errors import Problem
from superloop.api.session import Session
from superloop.web.replies import Refused

POLL_SECONDS = 0.15
REFRESH_SECONDS = 3
"""A page is rendered at least this often, for what makes no entry in the feed, such as a worker's death."""
BRANCHES_SECONDS, REMOTES_SECONDS = 4, 60
KEEPALIVE_SECONDS = 15
MOST_STREAMS = 200
OTHERS = "others"
"""Changes of operations and pull requests are counted under this key, and concern every page."""
KEEPALIVE = ":\n\n"
log = logging.getLogger(__name__)


def event(name: str, data: str, cursor: str | None = None) -> str:
    return f"event: {name}\n" + (f"id: {cursor}\n" if cursor else "") + f"data: {data}\n\n"


class Signal:
    """Wakes all who wait, each time it is fired."""

    def __init__(self) -> None:
        self._fired = asyncio.Event()

    def fire(self) -> None:
        self._fired.set()
        self._fired = asyncio.Event()

    async def wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._fired.wait(), seconds)


@dataclass
class Channel:
    """Holds the latest rendering of one page, for all its viewers."""

    render: Callable[[], str]
    run: str | None
    viewers: int = 0
    latest: str = ""
    changed: Signal = field(default_factory=Signal)


class Hub:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._channels: dict[Hashable, Channel] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._streams, self._visited_at, self._nudges = 0, -float(REMOTES_SECONDS), 0
        self._logs: dict[str, str] = {}
        self._mentions: Counter[str] = Counter()
        self._wanted = Signal()
        self._ticked, self.feed_grew = Signal(), Signal()
        self.cursor = ""

    async def keep_watching(self) -> None:
        await asyncio.gather(self._watch_feed(), self._watch_branches())

    def note_visit(self) -> None:
        self._visited_at = time.monotonic()
        self._wanted.fire()

    def nudge(self) -> None:
        """Has every open page rendered again. It may be called from any thread."""
        self._nudges += 1

    def require_room(self) -> None:
        if self._streams >= MOST_STREAMS:
            raise Refused("too_many", f"{MOST_STREAMS} streams are open already.")

    @contextmanager
    def listening(self) -> Iterator[None]:
        self._streams += 1
        self._wanted.fire()
        try:
            yield
        finally:
            self._streams -= 1

    async def page(self, key: Hashable, render: Callable[[], str], run: str | None) -> AsyncGenerator[str]:
        if not (channel := self._channels.get(key)):
            channel = self._channels[key] = Channel(render, run)
            self._tasks.add(task := asyncio.create_task(self._keep_rendering(key, channel)))
            task.add_done_callback(self._tasks.discard)
        channel.viewers, sent = channel.viewers + 1, ""
        try:
            with self.listening():
                while True:
                    if channel.latest == sent:
                        await channel.changed.wait(KEEPALIVE_SECONDS)
                    is_new, sent = channel.latest != sent, channel.latest
                    yield sent if is_new else KEEPALIVE
        finally:
            channel.viewers -= 1

    async def _keep_rendering(self, key: Hashable, channel: Channel) -> None:
        seen, rendered_at = None, 0.0
        while channel.viewers:
            own = (self._mentions[channel.run], self._logs.get(channel.run)) if channel.run else self.cursor
            now = own, self._mentions[OTHERS], self._nudges
            if now != seen or time.monotonic() > rendered_at + REFRESH_SECONDS:
                seen, rendered_at = now, time.monotonic()
                if (latest := await run_in_threadpool(_rendered, channel.render)) != channel.latest:
                    channel.latest = latest
                    channel.changed.fire()
            else:
                await self._ticked.wait(REFRESH_SECONDS)
        del self._channels[key]

    def _watched_runs(self) -> list[str]:
        return [*{channel.run for channel in self._channels.values() if channel.run}]

    async def _watch_feed(self) -> None:
        while True:
            while not self._streams:
                await self._wanted.wait(KEEPALIVE_SECONDS)
            known = self.cursor
            with suppress(Problem):  # the pages' own rendering says what is wrong
                await asyncio.to_thread(self._poll_feed, self._watched_runs())
            if self.cursor != known:
                self.feed_grew.fire()
            self._ticked.fire()
            await asyncio.sleep(POLL_SECONDS)

    def _poll_feed(self, runs: list[str]) -> None:
        cursor, self._logs = feed.cursors(self._session, runs)
        if self.cursor and cursor != self.cursor:
            changes = feed.changes(self._session, self.cursor) or []
            named = Counter(json.loads(each.data)["id"] if each.kind == "run" else OTHERS for each in changes)
            self._mentions = Counter({key: self._mentions[key] + named[key] for key in [*runs, OTHERS]})
        self.cursor = cursor

    async def _watch_branches(self) -> None:
        """Refreshes the delivery states in the background, because a repository may be slow to answer."""
        asked_remotes_at = -float(REMOTES_SECONDS)
        while True:
            while not self._channels and time.monotonic() > self._visited_at + BRANCHES_SECONDS:
                await self._wanted.wait(KEEPALIVE_SECONDS)
            if remotes := time.monotonic() > asked_remotes_at + REMOTES_SECONDS:
                asked_remotes_at = time.monotonic()
            try:
                await asyncio.to_thread(
                    feed.compare_branches, self._session, self._watched_runs(), remotes=remotes
                )
            except (Problem, OSError) as error:
                log.warning("The branches could not be compared: %s", error)
            self.nudge()
            await asyncio.sleep(BRANCHES_SECONDS)


def _rendered(render: Callable[[], str]) -> str:
    try:
        return event("page", json.dumps(render()))
    except Problem as error:
        return event("problem", json.dumps(str(error)))
    except Exception:
        log.exception("A page could not be rendered")
        return event("problem", json.dumps("It could not be rendered. The server's log says why."))
