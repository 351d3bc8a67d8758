"""Runs that the first release started, and that its stack is still working on, finish under this code."""

import json
import subprocess
import tarfile
from io import BytesIO
from pathlib import Path

import pytest

from superloop.demo import stage
from superloop.demo.stories import STORIES
from tests import formats
from tests.harness.copies import empty_venv
from tests.harness.repo import GIT_ENV
from tests.harness.waiting import until

RELEASE = "ae01fea"
WORKING_AT = {"task": "work", "review": "round-2/execute"}


@pytest.fixture
def released(tmp_path):
    """The Python that has that release."""
    command = ["git", "-c", "safe.directory=*", "archive", RELEASE, "superloop", "tasks", "beat"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[2], env=GIT_ENV, capture_output=True)
    if archive.returncode:
        pytest.skip(f"This copy's history lacks the commit {RELEASE}.")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as tar:
        tar.extractall(packages := empty_venv(tmp_path / "old"), filter="data")
    for name in ("tasks", "beat"):  # as its installation does
        (packages / name).rename(packages / "superloop" / name)
    return tmp_path / "old/bin/python"


@pytest.mark.parametrize("is_stopped_first", [True, False], ids=["after down", "with the old stack up"])
def test_runs_in_flight_finish_after_an_upgrade_in_place(new_node, released, is_stopped_first):
    node = new_node()
    node.home.config.write_text("flower-port = 0\nconcurrency = 2\n")
    node.env |= {"SUPERLOOP_WEB_PORT": "0"}
    root, shop = node.folder, stage._repository(node.folder / "shop")
    formats.write_agent(root)

    def old(*words):
        command = [released, "-I", "-m", "superloop", *map(str, words)]
        done = subprocess.run(command, env=node.env, cwd=shop, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def start(workflow, state):
        own = "--check", "python3 -m unittest -q", "--adapter-command", f"{root}/agent {workflow} {state}"
        return old("start", STORIES[workflow].goal, "-w", workflow, *own, "--detach")

    old("wait", finished := start("task", "finished"))
    runs = [finished]
    for workflow, step in WORKING_AT.items():
        (root / f"{workflow}-working").write_text(step)
        runs.append(start(workflow, "working"))
        until((root / f"{workflow}-hangs").exists)
        (root / f"{workflow}-working").unlink()
    runs.append(start("review", "queued"))
    assert json.loads(old("status", runs[-1], "--json"))["status"] == "PENDING"
    before = (root / "calls").read_text().splitlines()

    if is_stopped_first:
        old("down")
    node.cli("up")
    node.cli("wait", *runs)
    again = [call for call in (root / "calls").read_text().splitlines()[len(before) :] if call in before]
    assert sorted(again) == sorted(
        f"{run} {step}" for run, step in zip(runs[1:], WORKING_AT.values(), strict=False)
    )
    assert all(node.engine.runs.get(run).settings.keep_workspace for run in runs)
    node.cli("merge", runs[1])
