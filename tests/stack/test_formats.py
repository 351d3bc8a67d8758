"""What earlier releases stored still opens and finishes."""

import json
import os
import shutil
import tarfile

import pytest

from superloop.api.pages import Pages
from superloop.api.session import Session
from superloop.config.home import Home
from superloop.services import embedded
from superloop.services.state import StackFiles
from tests import formats
from tests.harness.waiting import until


def restored(new_node, archive, tmp_path):
    node = new_node()
    node.home = Home(node.home.path)  # the archive has the node's id
    commands = formats.unpack(archive, node.folder)
    node.files = StackFiles(node.home)
    with embedded.using(node.home):
        redis = node.engine.redis
        redis.commands(commands)
        # However new the archive is, its blocked runs are to be overdue.
        redis.command("ZUNIONSTORE", "superloop:due", 1, "superloop:due", "WEIGHTS", 0)
    with tarfile.open(tmp_path / "backup.tar", "w") as backup:
        backup.add(node.home.path, ".")
    shutil.rmtree(node.home.path)
    shutil.unpack_archive(tmp_path / "backup.tar", node.home.path, filter="tar")
    (node.folder / "bin").mkdir()
    for folder in os.get_exec_path():
        for program in os.scandir(folder):
            (node.folder / "bin" / program.name).symlink_to(program.path)
    return node


@pytest.mark.parametrize(
    "archive", [formats.HERE / f"{n}.tar.xz" for n in (1, 2)], ids=lambda file: file.name
)
def test_stored_runs_open_and_finish_after_a_backup_and_restore(new_node, openspec, archive, tmp_path):
    node = restored(new_node, archive, tmp_path)
    formats.write_agent(node.folder)

    listed = json.loads(node.cli("status", "--json").stdout)
    stored = {run["name"]: run for run in listed if not run["successor"]}
    states = dict(zip(formats.STATES, ("COMPLETED", "BLOCKED", "IN_PROGRESS"), strict=True))
    wanted = {f"{workflow}-{state}": states[state] for workflow in formats.WORKFLOWS for state in states}
    if archive.name != "1.tar.xz":
        wanted["update-blocked"] = "BLOCKED"
    assert {name: run["status"] for name, run in stored.items()} == wanted
    assert "Criteria" in node.cli("status", "spec-finished").stdout
    with Session(node.home) as session:
        pages = Pages(session, may_act=True)
        first_page = pages.overview()
        for name, run in stored.items():
            assert (f'id="run-{run["id"]}"' in first_page) == (
                run["status"] == "BLOCKED" or bool(run["delivery"])
            )
            assert name in pages.run(run["id"])
    # This starts the stack, whose watchdog revives the other blocked runs.
    node.cli("continue", "task-blocked", "--detach")
    node.cli("wait", *stored)
    assert "spec-finished" in node.cli("report", "--output", "-").stdout

    calls = [line.split()[0] for line in (node.folder / "calls").read_text().splitlines()]
    assert {name: calls.count(run["id"]) for name, run in stored.items()} == {
        name: int(not name.endswith("finished")) for name in stored
    }
    fired = until(lambda: json.loads(node.cli("schedule", "list", "--json").stdout)[0]["last_run"])
    node.cli("wait", fired)

    assert "## Evidence" in node.cli("summary", "spec-finished").stdout
    node.cli("merge", "task-finished", "--squash")
    assert json.loads(node.cli("status", "task-finished", "--json").stdout)["delivery"] == "merged"


def test_stored_children_workflows_and_pull_requests_open_and_finish(bubblewrap, new_node, tmp_path):
    node = restored(new_node, formats.HERE / "3.tar.xz", tmp_path)
    formats.write_agent_3(node.folder)
    stored = {run["name"]: run for run in json.loads(node.cli("status", "--json").stdout)}
    assert {name: (run["status"], len(run["children"])) for name, run in stored.items()} == {
        "night-1": ("COMPLETED", 0),
        "plan-finished": ("COMPLETED", 2),
        "plan-working": ("IN_PROGRESS", 2),
        "best-of-working": ("IN_PROGRESS", 2),
        "own-asking": ("BLOCKED", 0),
    }
    assert (stored["night-1"]["pull_request"]["state"], stored["own-asking"]["sandbox"]) == ("open", True)
    assert [watch["name"] for watch in json.loads(node.cli("watch", "list", "--json").stdout)] == ["night"]

    node.cli("answer", "own-asking", "yes")
    node.cli("wait", *stored)
    calls = [line.split()[1] for line in (node.folder / "calls").read_text().splitlines()]
    assert sorted(calls) == ["compare-2", "review", "work", "work", "work"]
    node.cli("merge", "plan-working")
