"""Decides where the proxy may connect to. It goes by addresses, since any name can stand for this machine."""

import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address

import psutil

from superloop.model.network import LEAST_PORT, Network, server_of

REDIS_PORT = 6379
METADATA = {*map(ip_address, ("fd00:ec2::254", "100.100.100.200", "168.63.129.16"))}
"""Cloud machines get their credentials from these, and from link-local addresses."""


class Refused(Exception):
    """The message says why, and which setting would allow the connection."""


def addresses_for(network: Network, host: str, port: int) -> list[str]:
    """Returns the addresses of an allowed host. One that only the worker's own proxy can resolve has none."""
    if refusal := network.refusal(host, port):  # it comes first, because a query for a name is a message too
        raise Refused(refusal)
    found = _resolved(host)
    refuse_redis(network, found, port)
    if any(map(is_own, found)):
        mend = f" To reach it as localhost:{port}, add {port} to sandbox-ports." if port >= LEAST_PORT else ""
        raise Refused(f"That is an address of this machine or its link.{mend}")
    return found


def refuse_redis(network: Network, addresses: list[str], port: int) -> None:
    redis = server_of(network.redis_url or "", REDIS_PORT)
    if redis and port == redis[1]:
        own = _resolved(redis[0])
        # A server on this machine may be a container's, which has a private address too.
        is_here = any(map(is_own, own)) and any(
            is_own(each) or not _plain(each).is_global for each in addresses
        )
        if is_here or not addresses or {*map(_plain, own)} & {*map(_plain, addresses)}:
            raise Refused("That is superloop's own Redis.")


def is_own(text: str) -> bool:
    address = _plain(text)
    if address.is_loopback or address.is_link_local or address.is_unspecified or address in METADATA:
        return True
    own = (each for interface in psutil.net_if_addrs().values() for each in interface)
    return any(
        _plain(each.address) == address for each in own if each.family in (socket.AF_INET, socket.AF_INET6)
    )


def _plain(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text.partition("%")[0])
    return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address


def _resolved(host: str) -> list[str]:
    with suppress(OSError, UnicodeError):
        return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    return []
