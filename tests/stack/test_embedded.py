"""Which server program the embedded Redis runs, and its first start."""

import os
import time

import pytest

from superloop.model.errors import Unreachable
from superloop.services import embedded, valkey
from superloop.store.connection import Connection


@pytest.fixture
def put_on_path(tmp_path, bare_path, monkeypatch):
    """Puts a program first on PATH that tells this version, and serves nothing."""

    def put(version):
        program = tmp_path / "redis-server"
        program.write_text(f'#!/bin/sh\necho "Redis server v={version} sha=0"; test "$1" = --version\n')
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
        return str(program)

    return put


@pytest.mark.parametrize(
    ("version", "taken"), [("6.0.16", False), ("?", False), ("6.2.0", True), ("10.0.1", True)]
)
def test_a_server_on_path_is_passed_over_unless_it_is_new_enough(put_on_path, version, taken):
    assert (put_on_path(version) == valkey.server_program()) == taken


def test_a_home_keeps_the_server_that_wrote_its_data(new_node, put_on_path):
    home = new_node().home
    with embedded.using(home):
        Connection(home.redis_url).command("SET", "kept", 1)
    put_on_path("7.0.15")
    with embedded.using(home):
        assert Connection(home.redis_url).command("GET", "kept") == "1"


def test_a_server_that_fails_is_named_and_is_not_kept(new_node, put_on_path):
    home, program = new_node().home, put_on_path("7.0.15")
    with pytest.raises(Unreachable, match=f"{program}.* did not start"):
        embedded.ensure(home)
    assert not (home.folder("redis") / "program").exists()


def test_a_slow_download_is_not_held_against_the_servers_start(new_node, monkeypatch):
    home, monotonic, program = new_node().home, time.monotonic, valkey.server_program()

    def download():
        monkeypatch.setattr(time, "monotonic", lambda: monotonic() + 2 * embedded.PATIENCE_SECONDS)
        return program

    monkeypatch.setattr(embedded, "server_program", download)
    with embedded.using(home):
        assert Connection(home.redis_url).answers()
