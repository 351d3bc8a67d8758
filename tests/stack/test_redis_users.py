"""`doctor` names what a Redis user may not do, and the user that the docs give can do everything."""

import re
from importlib import resources
from pathlib import Path

import pytest

from superloop.model.errors import Unfit
from superloop.store import needs
from tests.harness.redis_server import free_port, serving
from tests.harness.waiting import until

DOCS = (Path(__file__).parents[2] / "docs/server.md").read_text()
DOCUMENTED = re.search(r"^ACL SETUSER superloop (.*)", DOCS, re.MULTILINE)[1].split()


@pytest.fixture
def admin():
    port = free_port()
    with serving(f"redis://127.0.0.1:{port}/2", "--port", port, "--appendonly", "yes") as connection:
        connection.command("ACL", "SETUSER", "superloop", *DOCUMENTED)
        yield connection


@pytest.fixture
def restricted(admin, new_node):
    return new_node(f'redis-url = "{admin.url.replace("//", "//superloop:PASSWORD@")}"')


@pytest.mark.parametrize(
    ("rules", "named"),
    [
        ("resetchannels", "PSUBSCRIBE /2.celery.pidbox"),
        ("resetchannels &/0.*", "PSUBSCRIBE /2.celery.pidbox"),
        ("-@scripting", "EVALSHA"),
        ("resetkeys ~superloop:*", "LPUSH _kombu"),
        ("-xadd", "XADD"),
        ("-multi", "multi"),
        ("-ping", "ping"),
    ],
)
def test_doctor_names_what_is_refused_and_the_mend(admin, restricted, rules, named):
    admin.command("ACL", "SETUSER", "superloop", *rules.split())
    (line,) = (line for line in restricted.cli("doctor", code=1).stdout.splitlines() if " redis " in line)
    assert line.startswith("problem")
    assert named in line
    assert line.endswith(f"`ACL SETUSER <USER> {' '.join(DOCUMENTED[2:])}`.")
    assert admin.command("DBSIZE") == 0


def test_the_documented_user_is_refused_nothing(admin, restricted, repo, script):
    restricted.cli("up", "--concurrency", 1)
    assert restricted.run(repo, script("touch done"), check="test -f done").status == "COMPLETED"
    until(lambda: restricted.flower("/api/workers?refresh=1"))
    assert re.search(r"^ok +redis", restricted.cli("doctor", code=1).stdout, re.MULTILINE)
    restricted.close()
    # redis-py tells the server its name if it may, which Redis 6.2 counts as administration.
    assert {entry["object"] for entry in admin.command("ACL LOG")} <= {"client"}


def test_a_server_that_is_too_old_is_named(admin, monkeypatch):
    monkeypatch.setattr(needs, "OLDEST_VERSION", (99, 0))
    with pytest.raises(Unfit, match=r"is version \d.* Upgrade it to 99\.0"):
        needs.require_all(admin, "node")


def test_doctor_tries_every_command_that_the_store_uses():
    store = resources.files("superloop.store")
    source = "".join(file.read_text() for file in [*store.glob("*.py"), *store.glob("lua/*.lua")])
    used = {*re.findall(r"""\(\s*["']([A-Z]{2,})["'],""", source)} - {"COMPLETED", "INFO"}
    assert used - {request[0] for request in needs.requests("redis://", "node")} == set()
