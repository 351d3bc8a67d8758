"""From a death to the next agent's start."""

import os
import signal
import time

import psutil

from bench.speed.rig import DONE, Row, logged
from tests.harness.waiting import until

TRIES = 3
AGENT = 'echo "$(date +%s.%N) $PPID" >> "$0.log"; [ "$SUPERLOOP_ATTEMPT" = 1 ] && sleep 600; touch done'


def recovery(rig):
    node = rig.node()
    pool = [
        _outage(rig, node, rig.repo, lambda above: psutil.Process(above).parent().kill())
        for _ in range(TRIES)
    ]
    yield _row("a pool process dies", pool, 4)
    worker = [
        _outage(rig, node, rig.repo, lambda _: os.kill(node.pid("worker"), signal.SIGKILL))
        for _ in range(TRIES)
    ]
    yield _row("the worker dies", worker, 3)
    node.cli("down")
    yield _row("a node dies, on another node", [_node_dies(rig) for _ in range(TRIES)], 15)


def _node_dies(rig):
    redis = rig.redis()
    first, second = rig.node(redis), rig.node(redis, up=False)
    try:
        return _outage(
            rig, second, f"file://{rig.repo}", lambda _: first.kill_everything(), lambda: second.cli("up")
        )
    finally:
        second.cli("down")


def _outage(rig, node, target, kill, meanwhile=lambda: None):
    agent = rig.agent(AGENT)
    run = node.start(target, agent, check=DONE)
    supervisor = int(until(lambda: logged(agent))[0][1])
    meanwhile()
    killed = time.time()
    kill(supervisor)
    assert node.settled(run).status == "COMPLETED"
    return float(logged(agent)[1][0]) - killed


def _row(what, seconds, target):
    return Row(
        f"Working again after {what}",
        f"{min(seconds):.1f} to {max(seconds):.1f} s",
        f"{target} s",
        max(seconds) <= target,
    )
