"""From one agent's exit to the next one's start, in one run."""

import os
import subprocess
import sys
from itertools import pairwise
from statistics import mean, median

from celery import Celery, chain

from bench.speed.rig import Row, logged
from tests.harness.waiting import until

CALLS, FIRST_CALLS = 160, 40
ROUNDS = 7
"""Ten hops take under a second, so a busy moment on the machine can double one round's figure."""
AGENT = """
began=$(date +%s.%N)
if [ "$SUPERLOOP_ROLE" = reviewer ]; then echo '{"score": 5, "issues": ["More."], "suggestions": []}'
else echo "$began" >> work; fi
echo "$began $(date +%s.%N)" >> "$0.log"
"""


def hops(rig):
    node = rig.node()
    bare, ours, early, late = zip(*(_round(rig, node) for _ in range(ROUNDS)), strict=True)
    measure = f"From one agent's exit to the next one's start, over {FIRST_CALLS} calls, against a bare chain"
    yield _compared(measure, ours, bare, 3)
    yield _compared("The same at call 150, against call 5", late, early, 1.5)


def _round(rig, node):
    """A `review` with no check: every other hop passes through the gate."""
    agent = rig.agent(AGENT)
    run = node.start(rig.repo, agent, workflow="review", iterations=CALLS // 2, max_calls=CALLS)
    gaps = _gaps(agent)
    assert node.settled(run).reason == "not_approved"
    bare = _typical(_bare(rig, node))
    return bare, _typical(gaps[:FIRST_CALLS]), _typical(gaps[2:12]), _typical(gaps[144:154])


def _compared(measure, times, baselines, most):
    ratios = [time / baseline for time, baseline in zip(times, baselines, strict=True)]
    measured = f"{median(times):.0f} ms against {median(baselines):.0f} ms: {median(ratios):.2f} times"
    spread = f"({min(ratios):.2f} to {max(ratios):.2f} in {ROUNDS} rounds)"
    return Row(measure, f"{measured} {spread}", f"{most} times", median(ratios) <= most)


def _typical(gaps):
    return mean([median(gaps[::2]), median(gaps[1::2])])


def _gaps(agent, calls=CALLS):
    until(lambda: len(logged(agent)) == calls)
    return [1000 * (float(after[0]) - float(before[1])) for before, after in pairwise(logged(agent))]


def _bare(rig, node):
    agent, broker = rig.agent(AGENT), node.home.redis_url.replace("unix://", "redis+socket://")
    command = [
        sys.executable,
        "-m",
        "celery",
        "-q",
        "-A",
        "bench.speed.bare",
        "worker",
        "-c2",
        "--without-mingle",
    ]
    with subprocess.Popen(
        command,
        env=os.environ | {"BARE_BROKER": broker, "C_FORCE_ROOT": "1"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as worker:
        try:
            app = Celery(broker=broker)
            chain(app.signature("call", (agent, str(rig.repo)), immutable=True) for _ in range(FIRST_CALLS))()
            return _gaps(agent, FIRST_CALLS)
        finally:
            worker.terminate()
