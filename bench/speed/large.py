"""A whole run on a large repository, against checking that out by hand."""

import os
import random
import shutil
import subprocess
import time
from statistics import median

from bench.speed.rig import DONE, Row
from superloop.beat import janitor
from tests.harness.repo import GIT_ENV

FILES, HISTORY_MB, TRIES, RUNS = 50_000, 500, 3, 20


def large(rig):
    _fill(rig.repo)
    node, agent, clone = rig.node(), rig.agent("touch done"), rig.folder / "clone"

    def checkout():
        shutil.rmtree(clone, ignore_errors=True)
        _settle()
        began = time.perf_counter()
        rig.repo.git("clone", "--quiet", ".", clone)
        return time.perf_counter() - began

    def task(*, share_start=False):
        """A timed run measures its own start, or it would take that of the try before it."""
        _settle()
        began, run = time.time(), node.run(rig.repo, agent, check=DONE, share_start=share_start)
        assert run.result.evidence == "checked", node.log(run)
        return run.ended_at - began

    plain, ours = map(median, zip(*[(checkout() + checkout(), task()) for _ in range(TRIES)], strict=True))
    measure = f"A whole `task` on {FILES:,} files and {HISTORY_MB} MB of history, against two `git clone`s"
    yield Row(
        measure,
        f"{ours:.1f} s against {plain:.1f} s: {ours / plain:.2f} times",
        "1.5 times",
        ours <= 1.5 * plain,
    )

    for _ in range(RUNS - TRIES):
        task(share_start=True)
    time.sleep(3 * janitor.EVERY_SECONDS)
    one, kept = _megabytes(clone), _megabytes(node.home.path)
    assert len(rig.repo.branches()) == RUNS + 1
    measured = f"{kept} MB against {one} MB: {kept / one:.2f} times"
    yield Row(
        f"The disk that {RUNS} such runs keep, against one clone's", measured, "2 times", kept <= 2 * one
    )


def _fill(repo):
    """The history is old versions of one file that does not compress."""
    dice = random.Random(1)
    with subprocess.Popen(
        ["git", "fast-import", "--quiet"], cwd=repo, env=GIT_ENV, stdin=subprocess.PIPE
    ) as git:

        def commit(files, parent=""):
            git.stdin.write(f"commit refs/heads/main\ncommitter A <a@b> 1 +0000\ndata 0\n{parent}".encode())
            for name, data in files:
                git.stdin.write(b"M 644 inline %b\ndata %d\n%b\n" % (name.encode(), len(data), data))

        names = (f"src/{n // 2500}/{n // 50}/{n}.c" for n in range(FILES))
        commit(
            ((name, dice.randbytes(1000).hex("\n", 40).encode()) for name in names),
            "from refs/heads/main^0\n",
        )
        for _ in range(HISTORY_MB):
            commit([("asset", dice.randbytes(1_000_000))])
    repo.git("reset", "--quiet", "--hard")


def _settle():
    """What the last step has left for the disk to do is not the next one's time."""
    time.sleep(5)
    os.sync()


def _megabytes(folder):
    return int(subprocess.run(["/usr/bin/du", "-sm", folder], capture_output=True).stdout.split()[0])
