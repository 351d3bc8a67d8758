"""Runs that the first release started, and that its stack is still working on, finish under this code."""

import json
import subprocess
import tarfile
from functools import partial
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


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The Python that has that release."""
    folder = tmp_path_factory.mktemp("old")
    command = ["git", "-c", "safe.directory=*", "archive", RELEASE, "superloop", "tasks", "beat"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[2], env=GIT_ENV, capture_output=True)
    if archive.returncode:
        pytest.skip(f"This copy's history lacks the commit {RELEASE}.")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as tar:
        tar.extractall(packages := empty_venv(folder), filter="data")
    for name in ("tasks", "beat"):  # as its installation does
        (packages / name).rename(packages / "superloop" / name)
    return folder / "bin/python"


def command_of(python, node, *words):
    command = [python, "-I", "-m", "superloop", *map(str, words)]
    done = subprocess.run(command, env=node.env, cwd=node.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("is_stopped_first", [True, False], ids=["after down", "with the old stack up"])
def test_runs_in_flight_finish_after_an_upgrade_in_place(new_node, released, is_stopped_first):
    node = new_node()
    node.home.config.write_text("flower-port = 0\nconcurrency = 2\n")
    node.env |= {"SUPERLOOP_WEB_PORT": "0"}
    root, shop = node.folder, stage._repository(node.folder / "shop")
    formats.write_agent(root)

    old = partial(command_of, released, node)

    def start(workflow, state):
        own = "--check", "python3 -m unittest -q", "--adapter-command", f"{root}/agent {workflow} {state}"
        return old("start", STORIES[workflow].goal, "-w", workflow, "--target", shop, *own, "--detach")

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


def test_an_old_node_leaves_a_new_run_to_a_new_node(new_pair, released, repo, script):
    old, new = new_pair("")
    shared = [line for line in old.home.config.read_text().splitlines() if not line.startswith("web")]
    old.home.config.write_text("\n".join(shared))
    agent, url = script("touch done"), f"file://{repo}"
    options = "--target", url, "--check", "test -f done", "--adapter-command", agent, "--detach"
    command_of(released, old, "up")
    command_of(released, old, "wait", command_of(released, old, "start", "Work", *options))
    jobs = old.home.log("worker").read_text().count(" received")

    run = new.start(url, agent, check="test -f done")
    until(lambda: old.home.log("worker").read_text().count(" received") > jobs, "the old node to be asked")
    new.serve("worker", "beat")
    assert new.settled(run).result.evidence == "checked"
    assert (new.get(run).placement.node, new.counted(run)) == (new.home.node, ["success"])
    assert not old.home.work(run.id).exists()
