"""docker-compose.yml's own commands, environments and health checks, run as plain processes."""

import json
import os
import re
import socket
import subprocess
import urllib.error
from pathlib import Path

import pytest
import yaml

from superloop.services.valkey import server_program
from superloop.store.connection import Connection
from tests.harness.node import Node
from tests.harness.waiting import PATIENCE_SECONDS, until
from tests.harness.web import Web

ROOT = Path(__file__).parents[2]
COMPOSE = (ROOT / "docker-compose.yml").read_text()
DOT_ENV = {"REDIS_PASSWORD": "redis-secret", "SUPERLOOP_FLOWER_LOGIN": "operator:flower-secret"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def interpolated(text):
    return re.sub(r"\$\{(\w+):([-?])(.*?)\}", lambda m: m[3] if m[2] == "-" else DOT_ENV[m[1]], text)


class Container(Node):
    """A service with a folder for its volume. Only paths, hosts and ports differ from the file."""

    def __init__(self, name, folder, ports):
        super().__init__(folder)
        text = interpolated(COMPOSE).replace("$$", "$")
        here = {"/var/lib/superloop": self.home.path, "/data": folder, "0.0.0.0": "127.0.0.1", **ports}
        here["@redis:"] = "@127.0.0.1:"
        text = re.sub("|".join(map(re.escape, here)), lambda found: str(here[found[0]]), text)
        self.service = yaml.safe_load(text)["services"][name]
        self.home.config.write_text((ROOT / "deploy/config.toml").read_text())
        del self.env["SUPERLOOP_HOME"]
        self.env |= {key: value for key, value in self.service["environment"].items() if value is not None}
        if name == "redis":  # its client comes with it
            self.env["PATH"] += os.pathsep + str(Path(server_program()).resolve().parent)
        self.output = folder / "output"

    def up(self):
        with self.output.open("w") as log:
            command = self.service["command"]
            self.process = subprocess.Popen(command, env=self.env, cwd=self.folder, stdout=log, stderr=log)

    def healthy(self):
        kind, *words = self.service["healthcheck"]["test"]
        command = ["sh", "-c", *words] if kind == "CMD-SHELL" else words
        return subprocess.run(command, env=self.env, capture_output=True).returncode == 0

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()


def test_the_compose_services_complete_a_run(tmp_path_factory, bare_path, repo, script, request):
    ports = {"6379": free_port(), "5555": free_port(), "7355": free_port()}
    redis, worker, beat, flower, web = containers = [
        Container(name, tmp_path_factory.mktemp(name), ports) for name in yaml.safe_load(COMPOSE)["services"]
    ]
    assert not redis.healthy()
    for container in containers:
        container.up()
        request.addfinalizer(container.stop)
        until(redis.healthy, redis.output.read_text)
    url = worker.env["SUPERLOOP_REDIS_URL"]
    assert Connection(url).setting("appendonly") == "yes"
    assert not Connection(url.replace(":redis-secret@", "")).answers()

    # Only beat, in its own container, can revive the run.
    agent = script("if attempt 1; then kill -9 $$; fi; touch done")
    options = "--target", f"file://{repo}", "--adapter-command", agent, "--check", "test -f done"
    worker.cli("start", "Do the work", *options)
    assert "done" in repo.files(max(repo.branches()))
    for container in (worker, beat, flower, web):
        until(container.healthy, container.output.read_text)
    assert "No worker of this node" in beat.cli("health", "worker", code=1).stderr

    login = DOT_ENV["SUPERLOOP_FLOWER_LOGIN"]
    workers = until(lambda: flower.flower("/api/workers?refresh=1", login=login))
    with pytest.raises(urllib.error.HTTPError, match="401"):
        flower.flower("/api/workers", login="operator:guess")

    # The dashboard is a node with no worker, so another node's beat does its merges.
    client = Web(web)
    assert web.cli("open").stdout.startswith(f"{client.url}/sign-in")
    (run,) = client.api("GET", "/runs").json["runs"]
    assert 'data-file="done"' in client.get(f"/runs/{run['id']}/diff").text
    repo.git("checkout", "--quiet", "--detach")
    assert (
        client.finished(client.api("POST", f"/runs/{run['id']}/merge", status=202).json)["status"] == "done"
    )
    assert "done" in repo.files("main")

    assert [container.stop() for container in (web, flower, beat, worker)] == [0, 0, 0, 0]
    assert not flower.healthy()
    for text in [json.dumps(workers), agent.calls()[0].env, *(c.output.read_text() for c in containers)]:
        assert not re.search("(redis|flower)-secret", text)


def test_compose_has_no_default_password_and_publishes_only_on_loopback():
    assert all(re.search(rf"\$\{{{name}:\?", COMPOSE) and f"{name}:-" not in COMPOSE for name in DOT_ENV)
    services = yaml.safe_load(interpolated(COMPOSE))["services"].values()
    assert [port for service in services for port in service.get("ports", [])] == [
        "127.0.0.1:5555:5555",
        "127.0.0.1:7355:7355",
    ]


def test_the_image_has_the_agent_clis_that_are_tested():
    image, tested = (
        set(re.findall(r"@[\w-]+/[\w-]+@[\d.]+", (ROOT / file).read_text()))
        for file in ("deploy/Dockerfile", ".ci/install-clis")
    )
    assert image == tested != set()
