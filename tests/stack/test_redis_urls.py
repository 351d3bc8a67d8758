"""Celery and the store reach the same Redis, and both verify its certificate."""

import subprocess
from shutil import which

import pytest
import redis

from superloop.celery_app import celery_app
from superloop.store.connection import Connection
from tests.harness.redis_server import free_port, serving

OPENSSL = which("openssl")


def write_through_celery(url):
    with celery_app(url, "node").connection_for_write() as connection:
        connection.transport.create_channel(connection.transport).client.set("seen", 1)


@pytest.mark.parametrize(
    "form", ["redis://:a;b%2Fc@127.0.0.1:{port}?db=2&socket_timeout=10", "unix://:a;b%2Fc@{path}?db=3"]
)
def test_celery_uses_the_database_and_the_password_that_the_store_does(tmp_path_factory, form):
    port, path = free_port(), tmp_path_factory.mktemp("s") / "s"
    url = form.format(port=port, path=path)
    with serving(url, "--port", port, "--unixsocket", path, "--requirepass", "a;b/c"):
        write_through_celery(url)
        assert Connection(url).command("GET", "seen") == "1"


@pytest.mark.skipif(not OPENSSL, reason="openssl is not installed.")
def test_a_run_completes_over_tls_and_no_other_certificate_is_taken(new_node, repo, script, tmp_path):
    cert, key, port = tmp_path / "cert", tmp_path / "key", free_port()
    names = "-subj", "/CN=redis", "-addext", "subjectAltName=IP:127.0.0.1"
    make = [OPENSSL, "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert, *names]
    subprocess.run(make, check=True, capture_output=True)
    url = f"rediss://127.0.0.1:{port}?ssl_ca_certs={cert}"
    tls = "--tls-port", port, "--tls-cert-file", cert, "--tls-key-file", key, "--tls-auth-clients", "no"
    with serving(url, *tls):
        for unproven in url.partition("?")[0], url.replace("127.0.0.1", "localhost"):
            with pytest.raises(redis.ConnectionError, match="CERTIFICATE_VERIFY_FAILED"):
                write_through_celery(unproven)
        node = new_node(f'redis-url = "{url}"')
        node.cli("up", "--concurrency", 1)
        assert [each.slots for each in node.engine.nodes.known().values()] == [1]
        assert node.run(repo, script("touch done"), check="test -f done").status == "COMPLETED"
        assert node.flower("/api/queues/length")["active_queues"]
        node.close()
