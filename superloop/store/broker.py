"""Turns the Redis URL into Celery's settings for its broker."""

from typing import Any
from urllib.parse import quote

from redis.connection import parse_url


def broker_settings(redis_url: str) -> dict[str, object]:
    """Gives Celery the server that redis-py reads from the URL, which Celery itself would read otherwise."""
    parts: dict[str, Any] = parse_url(redis_url)  # type: ignore[no-untyped-call]
    user, password = (quote(parts.get(key, ""), safe="") for key in ("username", "password"))
    login, database = f"{user}:{password}@" if user or password else "", parts.get("db", 0)
    if "path" in parts:
        return {"broker_url": f"redis+socket://{login}{quote(parts['path'])}?virtual_host={database}"}
    host, scheme = parts.get("host", "localhost"), redis_url.partition(":")[0]
    address = f"{f'[{host}]' if ':' in host else host}:{parts.get('port', 6379)}"
    settings: dict[str, object] = {"broker_url": f"{scheme}://{login}{address}/{database}"}
    if scheme == "rediss":  # left to itself, kombu takes any certificate
        own = {key: value for key, value in parts.items() if key.startswith("ssl_")}
        settings["broker_use_ssl"] = {"ssl_cert_reqs": "required", **own}
    return settings
