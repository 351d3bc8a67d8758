"""From one agent's exit to the next one's start, in one run."""

import os
import subprocess
import sys
from itertools import pairwise
from statistics import mean, median

from celery import Celery, chain

from bench.speed.rig import Row, logged
from tests.harness.waiting import until

CALLS = 160
AGENT = """
began=$(date +%s.%N)
if [ "$SUPERLOOP_ROLE" = reviewer ]; then echo '{"score": 5, "issues": ["More."], "suggestions": []}'
else echo "$began" >> work; fi
echo "$began $(date +%s.%N)" >> "$0.log"
"""


def hops(rig):
    """A `review` with no check: every other hop passes through the gate."""
    node, agent = rig.node(), rig.agent(AGENT)
    run = node.start(rig.repo, agent, workflow="review", iterations=CALLS // 2, max_calls=CALLS)
    gaps = _gaps(agent)
    assert node.settled(run).reason == "not_approved"
    bare, ours = median(_bare(rig, node)), _typical(gaps[:40])
    early, late = _typical(gaps[2:12]), _typical(gaps[144:154])
    yield Row(
        "From one agent's exit to the next one's start",
        f"{ours:.0f} ms, against {bare:.0f} ms for a bare Celery chain: {ours / bare:.1f} times",
        "5 times",
        ours <= 5 * bare,
    )
    yield Row(
        "The same at call 150 against call 5",
        f"{late:.0f} ms against {early:.0f} ms: {late / early:.2f} times",
        "1.5 times",
        late <= 1.5 * early,
    )


def _typical(gaps):
    return mean([median(gaps[::2]), median(gaps[1::2])])


def _gaps(agent):
    until(lambda: len(logged(agent)) == CALLS)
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
            chain(app.signature("call", (agent, str(rig.repo)), immutable=True) for _ in range(CALLS))()
            return _gaps(agent)
        finally:
            worker.terminate()
