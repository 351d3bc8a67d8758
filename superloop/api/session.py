"""Defines `Session`, which every API function takes: the caller, the node (this installation) and Redis."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import TypeVar

from superloop.api.wiring import wire
from superloop.config.caller import NO_FOLDER, Caller
from superloop.config.home import Home
from superloop.config.load import NodeConfig, node_config
from superloop.engine.engine import Engine
from superloop.model.errors import Unreachable
from superloop.model.run import Run
from superloop.model.text import ForPerson, plain
from superloop.process.variables import AUTO_STARTED
from superloop.services import embedded, stack

T = TypeVar("T")
POLL_SECONDS = 0.2
OUTAGE_SECONDS = 60


class Session(ExitStack):
    """Use it in a `with` block. It connects on first use, so a mistake is reported before Redis starts."""

    def __init__(
        self,
        home: Home | None = None,
        caller: Caller | None = None,
        inform: Callable[[str], None] = lambda text: None,
        warn: Callable[[str], None] | None = None,
        **node_options: object,
    ) -> None:
        """The defaults are this process's home, folder and variables.

        `inform` gets remarks and progress, and also warnings if there is no `warn`.
        """
        super().__init__()
        self.home = home or Home.from_environment()
        self._warn, self._warned = warn or inform, set[str]()
        self._caller, self._inform, self._node_options = caller, inform, node_options
        self._is_for_person = True

    @cached_property
    def caller(self) -> Caller:
        return self._caller or Caller.this_process()

    @cached_property
    def config(self) -> NodeConfig:
        return node_config(self.home, **self._node_options)

    @cached_property
    def engine(self) -> Engine:
        engine = wire(self.home, self.config)
        if not self.config.redis_url:
            self.enter_context(embedded.using(self.home))
        engine.redis.command("PING")
        return engine

    def connect(self) -> None:
        """Connects now, as a server must before its threads share the session."""
        self.engine.redis.command("PING")

    def find(self, name: str) -> Run:
        """Finds the run that a user names, and says so, once, if another has taken its place."""
        run = self.engine.runs.find(name)
        if run.successor and run.id not in self._warned:
            self._warned.add(run.id)
            newest = self.engine.runs.latest_try(run.id)
            self._warn(f"Warning: run {run.id} is superseded. Run {newest} has taken its place.")
        return run

    def inform(self, text: str) -> None:
        if self._is_for_person or not isinstance(text, ForPerson):
            self._inform(plain(text))

    def for_request(
        self, inform: Callable[[str], None] = lambda text: None, path: str | None = None
    ) -> "Session":
        """Returns a session on the same connection, for somebody remote who may be an agent.

        A stack that some command started in passing has that one shell's variables, which are not passed on.
        """
        variables = {} if os.environ.get(AUTO_STARTED) else dict(self.caller.variables)
        caller = Caller(NO_FOLDER, variables | {"PATH": path or self.caller.path}, is_remote=True)
        session = Session(self.home, caller, inform)
        session.config, session.engine, session._is_for_person = self.config, self.engine, False
        return session

    def ensure_worker(self, node: str | None) -> None:
        """Starts the local stack if need be, or warns if no worker serves `node` (None means any)."""
        if stack.start_if_needed(self.engine):
            self.inform(
                "Started the local stack. `superloop up` shows Flower's address; `superloop down` stops it."
            )
        elif self.config.redis_url and not stack.has_worker(self.engine, node):
            self.inform(
                "Note: no worker that can take this is running, so it will wait. `superloop up` starts one."
            )

    def poll(self, read: Callable[[], T]) -> Iterator[T]:
        """Yields what `read` returns, a few times a second, and rides out a restart of Redis."""
        answered = time.monotonic()
        while True:
            try:
                value = read()
            except Unreachable:
                if time.monotonic() - answered > OUTAGE_SECONDS:
                    raise
            else:
                answered = time.monotonic()
                yield value
            if stack.is_down(self.engine):
                raise Unreachable("The stack is down. `superloop up` resumes unfinished runs.")
            time.sleep(POLL_SECONDS)


@contextmanager
def connected() -> Iterator[Engine]:
    with Session() as session:
        yield session.engine
