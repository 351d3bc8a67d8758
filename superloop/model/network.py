"""Decides which hosts a sandboxed command may reach."""

import re
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal, Self
from urllib.parse import urlsplit

NetworkMode = Literal["closed", "open", "none"]
WEB_PORTS = (80, 443)
LEAST_PORT = 1024
"""Inside a sandbox, nothing has the right to listen on a lower port."""
LOOPBACK = ("localhost", "127.0.0.1", "::1")
HOST = re.compile(r"(\*\.)?[\w-]+(\.[\w-]+)*(:\d{1,5})?", re.ASCII)


def host_pattern(text: str) -> str:
    """Returns an entry of `sandbox-hosts` in its one form. People paste URLs too."""
    host = text.lower()
    if "://" in host:
        host = urlsplit(host).netloc.rpartition("@")[2]
    host = re.sub(r"^\.", "*.", host.rstrip("/"))
    if not HOST.fullmatch(host):
        raise ValueError("expected a host such as example.com, *.example.com or example.com:8443")
    if host.partition(":")[0] in LOOPBACK:
        raise ValueError("a service of this machine is reached through sandbox-ports")
    return host


@dataclass(frozen=True)
class Network:
    mode: NetworkMode = "none"
    hosts: tuple[str, ...] = ()
    ports: tuple[int, ...] = ()
    """The ports of the machine's loopback that are forwarded to the sandbox's own."""
    redis_url: str | None = None
    """No setting opens the way to this server."""

    def opened(self) -> Self:
        """Allows any host but the machine's own, unless the user has asked for no network."""
        return self if self.mode == "none" else replace(self, mode="open")

    def reaching(self, hosts: tuple[str, ...], urls: list[str]) -> Self:
        """Adds hosts, and the servers of some URLs. One on this machine gets its port forwarded."""
        if self.mode == "none":
            return self
        servers = [*filter(None, map(server_of, urls))]
        remote = (f"{host}:{port}" for host, port in servers if host not in LOOPBACK)
        local = (port for host, port in servers if host in LOOPBACK and port >= LEAST_PORT)
        return replace(self, hosts=(*self.hosts, *hosts, *remote), ports=(*{*self.ports, *local},))

    def refusal(self, host: str, port: int) -> str | None:
        """Says which setting would allow a connection, or returns None if it is allowed."""
        if self.mode == "none":
            return 'sandbox-network is "none".'
        names = [f"{host}:{port}", host] if port in WEB_PORTS else [f"{host}:{port}"]
        is_listed = any(fnmatchcase(name, pattern) for name in names for pattern in self.hosts)
        if self.mode == "open" or is_listed:
            return None
        return f"To allow it, add {names[-1]} to sandbox-hosts."


def server_of(url: str, default_port: int | None = None) -> tuple[str, int] | None:
    """Returns the host and the port of a URL, or None if it has no valid ones."""
    try:
        parts = urlsplit(url)
        port = parts.port or default_port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return None
    return (parts.hostname.rstrip("."), port) if parts.hostname and port else None
