"""Serves a sandbox's only ways out: an HTTP proxy, and the forwarded ports. It runs in a thread outside."""

import asyncio
import base64
import math
import os
import re
import socket
import threading
from asyncio import StreamReader, StreamWriter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from queue import SimpleQueue
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from superloop.model.network import LOOPBACK, Network, server_of
from superloop.model.text import one_line
from superloop.process.sandbox.destinations import Refused, addresses_for, refuse_redis

PORT = 61080
"""The proxy's port inside. It is above the range from which the kernel picks ports."""
MOST_CONNECTIONS = 256
MOST_REFUSALS = 20
CONNECT_SECONDS = 30
MOST_DESCRIPTORS = 253
REQUEST_LINE = re.compile(r"(CONNECT) ([!-~]+) HTTP/1\.[01]|([A-Z]+) (http://[!-~]+) HTTP/1\.[01]")
NOT_PASSED_ON = ("host", "connection", "keep-alive", "proxy-connection", "proxy-authorization")


def variables_inside(env: Mapping[str, str]) -> dict[str, str]:
    """Replaces the worker's proxy settings, which may hold a password, with those of this proxy."""
    url = f"http://127.0.0.1:{PORT}"
    own = {"http_proxy": url, "https_proxy": url, "no_proxy": ",".join(LOOPBACK)}
    others = {name: value for name, value in env.items() if name.lower() not in (*own, "all_proxy")}
    return others | own | {name.upper(): value for name, value in own.items()}


class Proxy:
    def __init__(self, network: Network, env: Mapping[str, str]) -> None:
        """`env` holds the worker's own proxy settings."""
        self._network, self._env = network, env
        self._connections = 0
        self._refused: set[str] = set()
        self._unreported: SimpleQueue[str] = SimpleQueue()

    def refusals(self) -> Iterator[str]:
        """Yields a sentence for each host that has been refused for the first time since the last call."""
        while not self._unreported.empty():
            yield self._unreported.get()

    @contextmanager
    def serving(self) -> Iterator[socket.socket]:
        """Yields a socket on which the sandbox is to send its listeners. They are served until it closes."""
        ours, theirs = socket.socketpair()
        threading.Thread(target=self._run, args=[ours], daemon=True).start()
        with theirs:
            yield theirs

    def _run(self, line: socket.socket) -> None:
        with line:
            descriptors = socket.recv_fds(line, 1, MOST_DESCRIPTORS, socket.MSG_CMSG_CLOEXEC)[1]
            asyncio.run(self._serve(line, [socket.socket(fileno=each) for each in descriptors]))

    async def _serve(self, line: socket.socket, listeners: list[socket.socket]) -> None:
        line.setblocking(False)
        with ExitStack() as servers:
            for listener in listeners:
                handler = partial(self._handle, listener.getsockname()[1])
                servers.callback((await asyncio.start_server(handler, sock=listener)).close)
            await asyncio.get_running_loop().sock_recv(line, 1)

    async def _handle(self, port: int, reader: StreamReader, writer: StreamWriter) -> None:
        self._connections += 1
        try:
            with suppress(OSError, EOFError, asyncio.LimitOverrunError, asyncio.CancelledError):
                if self._connections > MOST_CONNECTIONS:
                    return
                if port == PORT:
                    await self._answer(reader, writer)
                else:
                    await self._forward(port, reader, writer)
        finally:
            self._connections -= 1
            writer.close()

    async def _forward(self, port: int, reader: StreamReader, writer: StreamWriter) -> None:
        try:
            await asyncio.to_thread(refuse_redis, self._network, ["127.0.0.1"], port)
        except Refused as why:
            self._report(f"localhost:{port}", why)
            return
        await _join(reader, writer, *await _connect(["127.0.0.1", "::1"], port))

    async def _answer(self, reader: StreamReader, writer: StreamWriter) -> None:
        first, *headers = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")[:-2]
        request = REQUEST_LINE.fullmatch(first)
        server = request and server_of(request[4] or f"//{request[2]}")
        if not (request and server and re.fullmatch(r"[\w.:-]+", server[0])):
            return _reply(writer, "400 Bad Request", "This is superloop's proxy.")
        host, port = server
        authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        try:
            addresses = await asyncio.to_thread(addresses_for, self._network, host, port)
            upstream = self._upstream("https" if request[1] else "http", authority)
            far_reader, far_writer = await _connect_through(upstream, addresses, port)
        except Refused as why:
            return _reply(writer, "403 Forbidden", self._report(authority, why))
        except OSError as error:
            return _reply(writer, "502 Bad Gateway", f"{authority} cannot be reached: {error}")

        most = math.inf
        if request[3]:
            head, most = _passed_on(request[3], urlsplit(request[4]), headers, upstream)
            far_writer.write(head)
        elif upstream:
            far_writer.write(_head(f"CONNECT {authority} HTTP/1.1", f"Host: {authority}", *_login(upstream)))
        else:
            writer.write(_head("HTTP/1.1 200 Connected"))
        return await _join(reader, writer, far_reader, far_writer, most, tunnel=bool(request[1] and upstream))

    def _upstream(self, scheme: str, authority: str) -> SplitResult | None:
        def setting(name: str) -> str:
            return self._env.get(f"{name}_proxy") or self._env.get(f"{name.upper()}_PROXY", "")

        url = setting(scheme) or setting("all")
        if not url or proxy_bypass_environment(authority, {"no": setting("no")}):
            return None
        upstream = urlsplit(url if "://" in url else f"http://{url}")
        if upstream.scheme not in ("http", "https") or not server_of(upstream.geturl()):
            raise Refused("The worker's own proxy is not an HTTP proxy, and only those can be used.")
        return upstream

    def _report(self, authority: str, why: Refused) -> str:
        sentence = f"The sandbox refused {one_line(authority, 300)}. {why}"
        if authority not in self._refused and len(self._refused) < MOST_REFUSALS:
            self._refused.add(authority)
            self._unreported.put(sentence)
        return sentence


def _head(*lines: str) -> bytes:
    return "".join(f"{line}\r\n" for line in (*lines, "")).encode("latin-1")


def _reply(writer: StreamWriter, status: str, text: str) -> None:
    body = f"{text}\n".encode()
    writer.write(_head(f"HTTP/1.1 {status}", f"Content-Length: {len(body)}", "Connection: close") + body)


def _login(upstream: SplitResult | None) -> list[str]:
    if not (upstream and upstream.username):
        return []
    login = os.fsencode(f"{unquote(upstream.username)}:{unquote(upstream.password or '')}")
    return [f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}"]


def _passed_on(
    method: str, url: SplitResult, headers: list[str], upstream: SplitResult | None
) -> tuple[bytes, float]:
    """Returns the head of a plain request, and how many more bytes may follow it.

    Another proxy gets only this one request, since a second on the same connection could name any host.
    """
    named = [
        (line.partition(":")[0].strip().lower(), line) for line in headers if not re.search("[\r\n]", line)
    ]
    path = url._replace(scheme="", netloc="", path=url.path or "/").geturl()
    host = url.netloc.rpartition("@")[2]
    if not upstream:
        kept = [line for name, line in named if name not in NOT_PASSED_ON]
        return _head(f"{method} {path} HTTP/1.1", f"Host: {host}", *kept, "Connection: close"), math.inf
    lengths = (re.fullmatch(r"content-length: *(\d{1,15}) *", line, re.I | re.A) for _, line in named)
    length = next((int(found[1]) for found in lengths if found), 0)
    kept = [
        line for name, line in named if name not in (*NOT_PASSED_ON, "content-length", "transfer-encoding")
    ]
    own = [f"Content-Length: {length}", "Connection: close", *_login(upstream)]
    return _head(f"{method} http://{host}{path} HTTP/1.1", f"Host: {host}", *kept, *own), length


async def _connect_through(
    upstream: SplitResult | None, addresses: list[str], port: int
) -> tuple[StreamReader, StreamWriter]:
    if not upstream:
        return await _connect(addresses, port)
    server = server_of(upstream.geturl())
    assert server
    return await _connect([server[0]], server[1], tls=upstream.scheme == "https")


async def _connect(
    addresses: list[str], port: int, *, tls: bool = False
) -> tuple[StreamReader, StreamWriter]:
    failure = OSError("its name is not known")
    for address in addresses:
        try:
            return await asyncio.wait_for(asyncio.open_connection(address, port, ssl=tls), CONNECT_SECONDS)
        except OSError as error:
            failure = error
    raise failure


async def _join(
    reader: StreamReader,
    writer: StreamWriter,
    far_reader: StreamReader,
    far_writer: StreamWriter,
    most: float = math.inf,
    *,
    tunnel: bool = False,
) -> None:
    """Copies both ways until the far side has finished. At most `most` bytes go out."""
    with ExitStack() as cleanup:
        cleanup.callback(far_writer.close)
        if tunnel:  # until the other proxy has agreed, it would take what follows for a new request
            writer.write(answer := await far_reader.readuntil(b"\r\n\r\n"))
            if not re.match(rb"HTTP/\S+ 2", answer):
                most = 0
        cleanup.callback(asyncio.create_task(_copy(reader, far_writer, most)).cancel)
        await _copy(far_reader, writer, math.inf)


async def _copy(reader: StreamReader, writer: StreamWriter, most: float) -> None:
    with suppress(OSError):
        while most and (data := await reader.read(int(min(most, 1 << 16)))):
            writer.write(data)
            most -= len(data)
            await writer.drain()
        if most and writer.can_write_eof():
            writer.write_eof()
