"""Memory, as PSS: a page that processes share is split among them."""

import os
import time
from contextlib import suppress

import psutil

from bench.speed.rig import DONE, Row, logged
from superloop.store.connection import PREFIX
from tests.harness.waiting import until

SLOTS = 200


def megabytes(processes):
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e6


def _workers(node):
    """The worker, its pool and the supervisors, without the agents."""
    worker = psutil.Process(node.pid("worker"))
    return [worker, *worker.children(), *(child for pool in worker.children() for child in pool.children())]


def slots(rig):
    node, agent = (
        rig.node(f"concurrency = {SLOTS}"),
        rig.agent(f'echo $$ >> "$0.log"; exec 3<"{rig.folder}/go"; touch done'),
    )
    os.mkfifo(rig.folder / "go")
    runs = [node.start(rig.repo, agent, check=DONE) for _ in range(SLOTS)]
    for count in range(20, SLOTS + 1, 20):
        until(lambda count=count: len(logged(agent)) >= count)
    time.sleep(3 * node.engine.config.lease)
    each = megabytes(_workers(node)) / SLOTS
    with (rig.folder / "go").open("w"):
        ended = [node.settled(run) for run in runs]
    assert {run.status for run in ended} == {"COMPLETED"}
    lost = sum("INTERRUPTED" in node.log(run) for run in runs)
    yield Row(
        f"{SLOTS} agents at once, for each slot",
        f"{each:.1f} MB; {lost} leases lost",
        "25 MB; none",
        each <= 25 and not lost,
    )


def output(rig):
    node, peaks = rig.node(), []
    for size in (10, 100):
        agent = rig.agent(f"yes {'x' * 99} | head -c {size}000000; touch done")
        run, peak = node.start(rig.repo, agent, check=DONE), 0
        while not node.get(run).at_rest:
            with suppress(psutil.Error):
                peak = max(peak, megabytes(_workers(node)[:3]))
        assert node.get(run).status == "COMPLETED"
        peaks.append(peak)
    small, large = peaks
    yield Row(
        "The worker's peak while an agent prints 100 MB against 10 MB",
        f"{large:.0f} MB against {small:.0f} MB",
        "Flat: 1.1 times",
        large <= 1.1 * small,
    )


def footprint(rig):
    node = rig.node()
    time.sleep(5)
    idle = megabytes(node.processes())
    yield Row("The idle stack", f"{idle:.0f} MB", "350 MB", idle < 350)
    for lines in (10, 1000):
        agent = rig.agent(
            f"for n in $(seq {lines}); do echo Step $n: {'word ' * 15} >&2; sleep 0.003; done; touch done"
        )
        run, redis = node.run(rig.repo, agent, check=DONE), node.engine.redis
        keys = redis.command("KEYS", f"{PREFIX}run:{run.id}*")
        size = sum(redis.command("MEMORY USAGE", key, "SAMPLES", 0) for key in keys) / 1000
        yield Row(
            f"Redis, for a finished `task` run whose agent said {lines:,} lines",
            f"{size:.1f} KB",
            "20 KB",
            size <= 20,
        )
