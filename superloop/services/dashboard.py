"""Keeps what the dashboard's server and the commands must agree on: its tokens and its address."""

import fcntl
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from superloop.config.home import Home
from superloop.config.load import NodeConfig
from superloop.model.errors import BadInput, Problem
from superloop.process.disk import write_atomically
from superloop.process.locks import is_locked, try_lock

DEFAULT_PORT = 7355


class Tokens(NamedTuple):
    full: str
    read_only: str


class Dashboard:
    def __init__(self, home: Home, config: NodeConfig) -> None:
        self._config, self.folder = config, home.folder("stack")
        self._lock, self._address = self.folder / "web.lock", self.folder / "web-address"

    @property
    def is_served(self) -> bool:
        return is_locked(self._lock)

    @property
    def own_url(self) -> str | None:
        """The address at which the server listens on this machine, or at which it last did."""
        return self._address.read_text() if self._address.exists() else None

    @property
    def url(self) -> str | None:
        """The address for links."""
        return self._config.web_url or (self.own_url if self._config.web or self.is_served else None)

    def tokens(self) -> Tokens:
        """Returns the config's tokens, or else random ones that are made once."""
        config = self._config
        found = Tokens(
            config.web_token or self._stored_token("web-token"),
            config.web_read_token or self._stored_token("web-read-token"),
        )
        if found.full == found.read_only:
            raise BadInput("web-token and web-read-token are the same. Give each its own.")
        return found

    def bind(self) -> socket.socket:
        """Opens the socket. Unless a port is set, it prefers its last one, so that old links still work."""
        address, wanted = self._config.web_address, self._config.web_port
        last = [int(url.rpartition(":")[2])] if (url := self.own_url) else []
        default = [DEFAULT_PORT] if wanted is None else []
        ports = [wanted] if wanted else [*last, *default, 0]
        family, failure = socket.AF_INET if address.version == 4 else socket.AF_INET6, ""
        for port in ports:
            try:
                return socket.create_server((str(address), port), family=family, backlog=512)
            except OSError as error:
                failure = os.strerror(error.errno or 0)
        raise BadInput(
            f"The dashboard cannot listen on {address}, port {ports[0]}: {failure}. "
            "Change web-port or web-address."
        )

    @contextmanager
    def listening(self) -> Iterator[socket.socket]:
        with self._lock.open("w") as lock:
            while not try_lock(lock):  # a command that is only looking holds it for an instant
                if self.is_served:
                    raise Problem(f"This node's dashboard is served already, at {self.url}.")
            with self.bind() as listener:
                address = self._config.web_address
                host = {4: "127.0.0.1", 6: "::1"}[address.version] if address.is_unspecified else str(address)
                url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
                write_atomically(self._address, url.encode(), private=True)
                yield listener

    def _stored_token(self, name: str) -> str:
        with (self.folder / "web-token.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with suppress(FileNotFoundError):
                if token := (self.folder / name).read_text().strip():
                    return token
            write_atomically(self.folder / name, (token := secrets.token_urlsafe(24)).encode(), private=True)
            return token
