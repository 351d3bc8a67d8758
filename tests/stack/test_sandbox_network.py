"""What a sandboxed command can reach. Every server here is the test's own, on this machine's loopback.

Since the proxy connects to no address of this machine, a host is played by a proxy of the worker's own.
"""

import base64

import pytest

from superloop.model.network import Network
from superloop.process.sandbox import destinations
from superloop.process.sandbox.destinations import Refused, addresses_for
from tests.harness.sandbox import DONE, GET, THROUGH_PROXY, listening

RAW = """python -c 'import socket, sys
s = socket.create_connection(("127.0.0.1", 61080))
s.sendall(sys.argv[1].replace("|", "\\r\\n").encode())
print(s.makefile().read())'"""


@pytest.fixture(autouse=True)
def no_name_server(monkeypatch):
    real = destinations._resolved
    monkeypatch.setattr(
        destinations, "_resolved", lambda host: [] if host.endswith(".invalid") else real(host)
    )


@pytest.fixture
def server():
    with listening(("127.0.0.1", 0)) as made:
        yield made


@pytest.fixture
def upstream(server, monkeypatch):
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://me:pass%20word@127.0.0.1:{server.port}")
    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")
    return server


def asked(upstream):
    return {line.split()[1] for line, _ in upstream.seen}


@pytest.mark.parametrize("network", ["closed", "open"])
def test_a_service_of_this_machine_is_out_of_reach_even_for_setup(trial, server, network):
    hosts = ("127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433")
    tries = "; ".join(f"{get} http://{host}:{server.port}/" for host in hosts for get in (GET, THROUGH_PROXY))
    run = trial.complete(tries, setup=[f"{tries}; true"], sandbox_network=network)
    assert bool(server.seen) == trial.escapes
    assert (f"add {server.port} to sandbox-ports" in trial.node.log(run)) == trial.confined


def test_a_forwarded_port_is_reached_and_any_other_can_be_bound_again(sandboxed, server):
    with listening(("127.0.0.1", 0)) as other:
        bind = f"""python -c 'import socket; socket.create_server(("127.0.0.1", {other.port}))'"""
        check = f"{GET} http://localhost:{server.port}/ | grep Hello && {bind} && {DONE}"
        sandboxed.complete(check=[check], sandbox_ports=[server.port])


def test_only_listed_hosts_are_reached_but_setup_reaches_any(trial, upstream):
    def tries(who):
        hosts = ("listed.invalid", "a.below.invalid", "listed.invalid:22", "other.invalid")
        return "; ".join(f"{GET} http://{host}/{who}" for host in hosts)

    run = trial.complete(
        tries("agent"),
        setup=[f"{GET} http://other.invalid/setup"],
        check=[f"{tries('check')}; {DONE}"],
        sandbox_hosts=["https://Listed.invalid/, *.below.invalid"],
    )
    hosts = ["listed.invalid", "a.below.invalid", *(["listed.invalid:22", "other.invalid"] * trial.escapes)]
    assert asked(upstream) == {"http://other.invalid/setup"} | {
        f"http://{host}/{who}" for host in hosts for who in ("agent", "check")
    }
    assert {headers["Proxy-Authorization"] for _, headers in upstream.seen} == {
        f"Basic {base64.b64encode(b'me:pass word').decode()}"
    }
    assert ("pass%20word" in trial.agent.calls()[0].env) == trial.escapes
    for refused in ("other.invalid", "listed.invalid:22"):
        assert (f"To allow it, add {refused} to sandbox-hosts." in trial.node.log(run)) == trial.confined


@pytest.mark.parametrize(("network", "reached"), [("open", {"agent", "setup"}), ("None", set())])
def test_open_and_none_overrule_the_lists(sandboxed, upstream, network, reached):
    run = sandboxed.complete(
        f"{GET} http://other.invalid/agent",
        setup=[f"{GET} http://listed.invalid/setup; true"],
        sandbox_hosts=["listed.invalid"],
        sandbox_network=network,
    )
    assert {url.rpartition("/")[2] for url in asked(upstream)} == reached
    assert ('sandbox-network is "none"' in sandboxed.node.log(run)) == (not reached)


def test_a_tunnel_works_and_no_second_request_rides_on_an_allowed_one(sandboxed, upstream):
    second = "GET http://other.invalid/ HTTP/1.1||"
    run = sandboxed.complete(
        f"""
{RAW} 'CONNECT listed.invalid:443 HTTP/1.1||through|' > tunnel
{RAW} 'GET http://listed.invalid/ HTTP/1.1|Host: other.invalid||{second}'
{RAW} 'CONNECT other.invalid:443 HTTP/1.1||' > refused
{RAW} 'Nonsense||' > nonsense
""",
        sandbox_hosts=["listed.invalid"],
    )
    assert [(line.split()[1], headers["Host"]) for line, headers in upstream.seen] == [
        ("listed.invalid:443", "listed.invalid:443"),
        ("http://listed.invalid/", "listed.invalid"),
    ]
    for file, text in {"tunnel": "THROUGH", "refused": "403", "nonsense": "400"}.items():
        assert text in sandboxed.repo.read(run.work.branch, file)


def test_without_a_proxy_of_the_workers_an_allowed_host_is_reached_directly(sandboxed, server, monkeypatch):
    monkeypatch.setattr(destinations, "_resolved", lambda host: ["127.0.0.1"])
    monkeypatch.setattr(destinations, "is_own", lambda address: False)
    host = f"listed.invalid:{server.port}"
    run = sandboxed.complete(
        f"{GET} http://{host}/a?b > plain\n{RAW} 'CONNECT {host} HTTP/1.1||GET /c HTTP/1.0||' > tunnel",
        sandbox_hosts=[host],
    )
    assert [line for line, _ in server.seen] == ["GET /a?b HTTP/1.1", "GET /c HTTP/1.0"]
    assert all("Hello" in sandboxed.repo.read(run.work.branch, file) for file in ("plain", "tunnel"))


def test_continue_adds_the_host_that_was_refused(sandboxed, upstream):
    run = sandboxed.node.work_off(sandboxed.start(f"{GET} http://late.invalid/ || exit 1", max_calls=1))
    assert not upstream.seen
    sandboxed.node.resume(run, sandbox_hosts=["late.invalid"], max_calls=2)
    assert asked(upstream) == {"http://late.invalid/"}


@pytest.mark.parametrize("address", ["169.254.7.7", "fe80::7", "0.0.0.0", "127.9.9.9", "::1"])
def test_a_name_for_an_address_of_this_machine_or_its_link_is_refused(monkeypatch, address):
    monkeypatch.setattr(destinations, "_resolved", lambda host: [address])
    with pytest.raises(Refused, match="this machine"):
        addresses_for(Network("open"), "name.invalid", 443)


def test_no_setting_opens_the_way_to_redis(monkeypatch):
    monkeypatch.setattr(destinations, "_resolved", lambda host: ["198.51.100.7"])
    network = Network("open", redis_url="redis://:word@redis.invalid/0")
    assert addresses_for(network, "alias.invalid", 443) == ["198.51.100.7"]
    with pytest.raises(Refused, match="Redis"):
        addresses_for(network, "alias.invalid", 6379)


def test_a_redis_in_a_container_of_this_machine_is_refused_at_its_private_address(monkeypatch):
    monkeypatch.setattr(destinations, "_resolved", lambda host: [host])
    with pytest.raises(Refused, match="Redis"):
        addresses_for(Network("open", redis_url="redis://127.0.0.1:6379"), "172.17.0.2", 6379)
