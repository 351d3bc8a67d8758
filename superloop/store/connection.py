"""Connects to Redis, runs commands and Lua scripts, and turns their failures into superloop's errors."""

import json
import re
from collections.abc import Mapping
from functools import cache
from importlib import resources
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.commands.core import Script
from redis.exceptions import NoPermissionError
from redis.retry import Retry

from superloop.model.errors import BadInput, NoRoom, Unfit, Unreachable
from superloop.model.text import plain
from superloop.store.codec import FORMAT

PREFIX = "superloop:"
GRANT = "Grant it with `ACL SETUSER <USER> ~* &* +@all -@admin -flushall -flushdb +config|get`."

Request = tuple[str, ...]


@cache
def _source(name: str) -> str:
    folder = resources.files(__package__) / "lua"
    files = (folder / f"{part}.lua" for part in ("clock", "common", "reservations", name))
    return f"local FORMAT = {FORMAT}\n" + "".join(file.read_text("utf-8") for file in files)


def as_argument(fields: Mapping[str, object]) -> str:
    """Encodes fields as JSON for a script, without the nulls, which Lua would take for true."""
    return json.dumps(given(fields))


def given(fields: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


class Connection:
    def __init__(self, url: str) -> None:
        self.url, self.shown = url, plain(re.sub(r"(?<=://).*@", "***@", url))
        try:
            self._client = redis.Redis.from_url(
                url,
                protocol=2,
                decode_responses=True,
                socket_connect_timeout=3,
                socket_timeout=30,
                # One more try replaces a connection that went stale in a restart or a failover.
                retry=Retry(NoBackoff(), 1, (redis.ConnectionError, redis.ReadOnlyError)),
            )
        except ValueError:  # its text can quote the password
            advice = "Check its port, and percent-encode any / # ? or @ in its password."
            raise BadInput(f"The Redis URL {self.shown} is not valid. {advice}") from None
        self._scripts: dict[str, Script] = {}

    def command(self, *words: str | float) -> Any:
        return self._guarded(self._client.execute_command, *words)

    def commands(self, commands: list[tuple[str | float, ...]]) -> Any:
        """Runs several commands as one transaction."""
        pipeline: Any = self._client.pipeline()
        for words in commands:
            pipeline.execute_command(*words)
        return self._guarded(pipeline.execute)

    def script(self, name: str, *args: str | float) -> Any:
        if name not in self._scripts:
            self._scripts[name] = self._client.register_script(_source(name))
        return self._guarded(self._scripts[name], (), args)

    def answers(self) -> bool:
        try:
            return bool(self.command("PING"))
        except Unreachable:
            return False

    def require_writable(self) -> None:
        """Raises unless Redis takes a write. One that is out of memory or disk still answers a ping."""
        self.command("SET", f"{PREFIX}writable", 1, "EX", 1)

    def now(self) -> float:
        seconds, microseconds = self.command("TIME")
        return float(seconds + microseconds / 1e6)

    def setting(self, name: str) -> str | None:
        """Returns a server setting, or None if the server does not tell, as hosted ones may not."""
        try:
            return str(self.command("CONFIG GET", name)[name])
        except (Unreachable, KeyError):
            return None

    def version(self) -> tuple[int, ...] | None:
        """Returns the version of Redis that the server is, or is like. It may not tell."""
        try:
            return tuple(map(int, re.findall(r"\d+", str(self.command("INFO", "server")["redis_version"]))))
        except (Unreachable, KeyError):
            return None

    def forbidden(self, requests: list[Request]) -> list[Request]:
        """Returns the requests that our user may not make. None of them is carried out."""
        return list(self._guarded(self._forbidden, requests))

    def _forbidden(self, requests: list[Request]) -> list[Request]:
        """Queues each request in a transaction, where Redis checks it, and then drops the connection."""
        found = []
        connection: Any = self._client.connection_pool.make_connection()
        try:
            connection.send_command("MULTI")
            connection.read_response()
            for request in requests:
                connection.send_command(*request, check_health=False)
                try:
                    connection.read_response()
                except NoPermissionError:
                    found.append(request)
                except redis.ResponseError:  # it is allowed, and the server is full, old or a replica
                    continue
        finally:
            connection.disconnect()
        return found

    def _guarded(self, function: Any, *args: object) -> Any:
        try:
            return function(*args)
        except redis.OutOfMemoryError as error:
            raise NoRoom(
                f"Redis at {self.shown} is at its memory limit, and stores nothing new. "
                "Raise its maxmemory, or run `superloop clean --records`."
            ) from error
        except NoPermissionError as error:
            raise Unfit(f"Redis at {self.shown} refuses its user: {error}. {GRANT}") from error
        except redis.RedisError as error:
            # A former primary has several ways to refuse. The address may lead to its successor by now.
            self._client.connection_pool.disconnect(inuse_connections=False)
            raise Unreachable(f"Redis at {self.shown} cannot be used: {error}") from error
