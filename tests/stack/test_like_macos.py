"""Runs complete and survive kills without what macOS lacks. None of this has run on a real Mac."""

import os
import signal
import subprocess

import psutil
import pytest

from tests.harness import like_macos
from tests.harness.node import Node
from tests.harness.waiting import is_alive, until

DONE = "test -f first -a -f second"
# The first attempt leaves an orphan and a tool in a session of its own. Neither shows our mark.
TWO_HALVES = """
if attempt 1; then
    echo kept > first
    (trap '' TERM; sleep 600 & echo $! > "$here/left")
    setsid sleep 600 & echo $! >> "$here/left"
    hang
fi
echo made > second
"""


@pytest.fixture(scope="session")
def shared_mac(tmp_path_factory, tools):
    node = Node(tmp_path_factory.mktemp("node"), "concurrency = 1", PATH=str(tools))
    up = [like_macos.install(node.folder), "-I", "-m", "superloop", "up"]
    try:
        subprocess.run(up, env=node.env, cwd=node.folder, check=True)
        yield node
    finally:
        node.close()


@pytest.fixture
def mac(shared_mac, bare_path):
    return shared_mac


def left_by(agent):
    return [*map(int, (agent.folder / "left").read_text().split())]


def test_a_run_completes_and_leaves_no_process(mac, repo, script):
    agent = script("""(sleep 600 & echo $! > "$here/left"); touch first second""")
    run = mac.run(repo, agent, check=DONE)
    assert (run.status, run.result.evidence) == ("COMPLETED", "checked"), mac.log(run)
    assert not any(map(is_alive, left_by(agent)))


@pytest.mark.parametrize(
    ("generations", "number"),
    [(1, signal.SIGKILL), (3, signal.SIGKILL), (3, signal.SIGTERM)],
    ids=["supervisor killed", "worker killed", "worker shut down"],
)
def test_an_interrupted_run_resumes_with_none_of_its_old_processes(mac, repo, script, generations, number):
    agent = script(TWO_HALVES)
    run = mac.start(repo, agent, check=DONE)
    agent.reached()
    first = psutil.Process(agent.calls()[0].pid)
    line = [first, *first.parents()][: generations + 1]
    os.kill(line[-1].pid, number)

    run = mac.settled(run)
    assert (run.result.evidence, mac.counted(run)) == ("checked", ["interruption", "success"]), mac.log(run)
    assert repo.read(run.work.branch, "first") == "kept"
    assert not any(map(is_alive, left_by(agent)))
    until(lambda: not any(is_alive(process.pid) for process in line), "the old processes to end")
    if number == signal.SIGTERM:
        assert "Its worker was shut down." in mac.log(run)
