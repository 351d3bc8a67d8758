"""Lists what superloop and Celery ask of a Redis server, and checks that a server allows it."""

from redis.connection import parse_url

from superloop.model.errors import Unfit
from superloop.model.text import listing
from superloop.store.connection import GRANT, PREFIX, Connection, Request

OLDEST_VERSION = (6, 2)
"""This version brought ZMSCORE, and ranges of a stream that leave out their start."""

# Each command, with arguments that would be valid after a key.
ON_A_KEY = {
    "": "DEL EXISTS GET HGETALL HKEYS HVALS INCR LLEN RPOP WATCH SCARD SMEMBERS ZCARD ZPOPMIN",
    "1": "BRPOP EXPIRE HDEL HEXISTS HGET HMGET LINDEX LPUSH PEXPIRE RPUSH SADD SET SREM ZMSCORE ZREM ZSCORE",
    "1 1": "HINCRBY HINCRBYFLOAT HSET LRANGE XRANGE XREVRANGE ZADD ZCOUNT ZINCRBY ZRANGE "
    "ZRANGEBYLEX ZRANGEBYSCORE ZREMRANGEBYSCORE ZREVRANGE ZREVRANGEBYSCORE",
    "* 1 1": "XADD",
}
OTHERS = ("PING", "TIME", "SCRIPT LOAD return", "EVALSHA 0 0", "PUNSUBSCRIBE")
CELERY_KEYS = (
    "_kombu.binding.celeryev",
    "unacked",
    "unacked_index",
    "any.agent",
    "worker-1@host.celery.pidbox",
    "0.reply.celery.pidbox",
    "celeryev.0",
)
CELERY_CHANNELS = ("celery.pidbox", "celeryev/*")


def requests(url: str, node: str) -> list[Request]:
    """Lists one request for each command, kind of key and channel that the services use."""
    database = parse_url(url).get("db", 0)  # type: ignore[no-untyped-call]
    keys = [*CELERY_KEYS, *(f"{queue}.{node}" for queue in ("started", "new", "watchdog"))]
    channels = [f"/{database}.{name}" for name in CELERY_CHANNELS]
    return [
        *(
            (name, f"{PREFIX}runs", *rest.split())
            for rest, names in ON_A_KEY.items()
            for name in names.split()
        ),
        *(tuple(request.split()) for request in OTHERS),
        *(("LPUSH", key, "1") for key in keys),
        *(("PSUBSCRIBE", channel) for channel in channels),
        *(("PUBLISH", channel, "1") for channel in channels),
    ]


def require_all(redis: Connection, node: str) -> None:
    """Raises, with the mend, if the server is too old or forbids anything that the services do."""
    if (version := redis.version()) and version < OLDEST_VERSION:
        found, oldest = (".".join(map(str, each)) for each in (version, OLDEST_VERSION))
        raise Unfit(f"Redis at {redis.shown} is version {found}. Upgrade it to {oldest} or newer.")
    if forbidden := [" ".join(request[:2]) for request in redis.forbidden(requests(redis.url, node))]:
        raise Unfit(f"Redis at {redis.shown} refuses its user {listing(forbidden)}. {GRANT}")
