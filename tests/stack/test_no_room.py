"""A full disk, and a Redis at its memory limit, are named, and nothing that was accepted is lost."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import wraps
from shutil import copytree, which
from types import SimpleNamespace

import pytest

from superloop.model.errors import NoRoom
from superloop.services import daemon
from tests.harness.waiting import is_alive, until

INSIDE = "SUPERLOOP_TEST_MOUNT_PROGRAM"
UNSHARE, MOUNT = which("unshare"), os.environ.get(INSIDE) or which("mount")


def with_private_mounts(test):
    """Runs the test in a pytest of its own, whose mounts nobody else sees."""

    @wraps(test)
    def outside(tmp_path, **_):
        private = [UNSHARE, "--map-root-user", "--mount"]
        if not (UNSHARE and MOUNT) or subprocess.call([*private, MOUNT, "-t", "tmpfs", "trial", tmp_path]):
            pytest.skip("This machine lets no tmpfs be mounted in a private mount namespace.")
        inner = [
            sys.executable,
            "-m",
            "pytest",
            "--tb=short",
            f"--basetemp={tmp_path}/t",
            f"{__file__}::{test.__name__}",
        ]
        done = subprocess.run(
            [*private, *inner], env=os.environ | {INSIDE: MOUNT}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    return test if INSIDE in os.environ else outside


def small_disk(folder):
    folder.mkdir(exist_ok=True)
    kept = folder.rename(folder.with_suffix(".kept"))
    folder.mkdir()
    subprocess.run([MOUNT, "-t", "tmpfs", "-o", "size=16m,mode=700", "small", folder], check=True)
    copytree(kept, folder, dirs_exist_ok=True)
    return folder / "filler"


def fill(filler):
    with suppress(OSError):
        filler.write_bytes(bytes(17 << 20))


@with_private_mounts
def test_a_full_disk_costs_no_strike_and_no_work(new_node, repo, script, tmp_path):
    node = new_node("probe-every = 0.5")
    beside_redis, beside_work = small_disk(node.home.path), small_disk(node.home.path / "work")
    agent = script(f"""
        if attempt 1; then echo kept > first; cat /dev/zero > {beside_work}; exit 1; fi
        mark hanging; await go; touch second
    """)
    node.cli("up")
    run = node.start(repo, agent, check="test -f first -a -f second")
    blocked = node.settled(run)
    assert (blocked.reason, blocked.detail[:17]) == ("disk_full", "The disk is full.")
    until(lambda: node.log(run).count("Blocked (disk_full)") > 1)
    assert len(agent.calls()) == 1
    beside_work.unlink()
    agent.reached()

    redis, stack = node.pid("redis"), node.files.stack()
    fill(beside_redis)
    os.kill(stack.pids["beat"], signal.SIGKILL)
    refused = node.cli("start", "Go " * 5000, "-d", repo, "--adapter-command", agent, "--detach", code=4)
    (said,) = refused.stderr.splitlines()
    assert f"The disk of {node.home.path} is full." in said
    until(lambda: not is_alive(redis))
    beside_redis.unlink()
    agent.mark("go")

    run = node.when(run, lambda now: now.at_rest)
    assert (run.result.evidence, {*node.counted(run)}) == ("checked", {"interruption", "success"}), node.log(
        run
    )
    assert repo.read(run.work.branch, "first") == "kept"
    assert [each.id for each in node.engine.runs.newest()] == [run.id]
    assert node.files.stack().keeper == stack.keeper

    fill(beside_work)
    assert "Removed the workspace" in node.cli("clean").stdout


def test_redis_at_its_memory_limit_refuses_new_work_and_keeps_the_old(node, repo, script):
    agent, engine = script("mark hanging; await go; touch done"), node.engine
    ended = node.run(repo, script("touch done"), check="test -f done")
    runs = [node.start(repo, agent, check="test -f done") for _ in range(3)]  # one more than there are slots
    until(lambda: len(agent.calls()) == 2)
    engine.redis.command("CONFIG SET", "maxmemory", 1)
    try:
        agent.mark("go")
        refused = node.cli("start", "Go", "-d", repo, "--adapter-command", agent, "--detach", code=4)
        assert "is at its memory limit" in refused.stderr
        assert len(refused.stderr.splitlines()) == 1
        assert [each.id for each in engine.runs.newest(unfinished=True)] == [run.id for run in runs[::-1]]
        assert node.status(runs[0])["status"] == "IN_PROGRESS"
        assert "Removed" in node.cli("clean", ended.id, "--records").stdout

        # No service can be heard now, which must not get it killed with its agents.
        silent = daemon.Service(SimpleNamespace(pid=0))
        with pytest.raises(NoRoom):
            daemon._kill_unresponsive(engine, {"worker": silent, "beat": silent})
        assert silent.silent_polls == 0
    finally:
        engine.redis.command("CONFIG SET", "maxmemory", 0)
    assert [node.settled(run).result.evidence for run in runs] == ["checked"] * 3
    assert len(agent.calls()) == 3
