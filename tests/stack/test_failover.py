"""The primary becomes a replica and keeps its connections, while its address now leads to another server."""

from contextlib import ExitStack

import pytest

from superloop.store.connection import Connection
from tests.harness.redis_server import free_port, serving
from tests.harness.waiting import until

DONE = "test -f done"


class Pair:
    """A primary and a replica. The address is a link to one's socket, as a DNS name would be to its host."""

    def __init__(self, folder, cleanup):
        self.folder, self.url, self.servers = folder, f"unix://{folder}/primary", []
        for name in "old", "new":
            options = "--port", free_port(), "--unixsocket", folder / name, "--repl-diskless-sync-delay", 0
            self.servers.append(cleanup.enter_context(serving(f"unix://{folder / name}", *options)))
        old, new = self.servers
        new.command("REPLICAOF", "127.0.0.1", old.setting("port"))
        until(lambda: old.command("INFO").get("slave0", {}).get("state") == "online", "the replica")
        (folder / "primary").symlink_to("old")

    def fail_over(self):
        old, _ = self.servers
        old.command("FAILOVER")
        until(lambda: old.command("INFO")["role"] == "slave", "the failover")
        until(lambda: old.command("INFO")["master_link_status"] == "up", "the old primary to follow")
        (self.folder / "next").symlink_to("new")
        (self.folder / "next").replace(self.folder / "primary")


@pytest.fixture
def pair(tmp_path_factory):
    with ExitStack() as cleanup:
        yield Pair(tmp_path_factory.mktemp("s"), cleanup)


def test_the_first_write_afterwards_goes_to_the_new_primary(pair):
    redis = Connection(pair.url)
    redis.require_writable()
    pair.fail_over()
    redis.command("SET", "seen", 1)
    assert pair.servers[1].command("GET", "seen") == "1"


def test_every_service_goes_on_without_a_restart(pair, new_node, repo, script):
    node, agent = new_node(f'redis-url = "{pair.url}"'), script("mark hanging; await go; touch done")
    node.cli("up", "--concurrency", 1)
    services, run = node.files.stack(), node.start(repo, agent, check=DONE)
    agent.reached()
    node.flower("/api/workers?refresh=1")  # so that Flower has a connection to send on

    pair.fail_over()
    failed_over_at = node.engine.redis.now()
    agent.mark("go")
    assert (node.settled(run).status, len(agent.calls())) == ("COMPLETED", 1)
    until(lambda: float(pair.servers[1].command("HGET", "superloop:watchdog", "ticked")) > failed_over_at)

    stuck = script("hang")
    run = node.start(repo, stuck, check=DONE)
    stuck.reached()
    (job,) = until(
        lambda: [j for j, it in node.flower("/api/tasks").items() if it["args"] == f"{run.id} work"]
    )
    node.flower(f"/api/task/revoke/{job}?terminate=true", "POST")
    assert node.settled(run).reason == "paused"
    assert node.files.stack() == services
    node.close()
