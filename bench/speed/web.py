"""The dashboard: its first page among many runs, how soon a change shows, and its memory."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import psutil

from bench.speed.memory import megabytes
from bench.speed.rig import DONE, Row, median_seconds
from bench.speed.scale import copy_run
from superloop.store.worklist import KEY
from tests.harness.web import Web

VIEWERS = 50
ROUNDS = 10


def first_page(rig):
    """Each copy of a real finished run waits to be merged, which is the most work for the page."""
    node = rig.node()
    run, web, figures = node.run(rig.repo, rig.agent("touch done"), check=DONE), Web(node), []
    for numbers in (range(1, 1000), range(1000, 100_000)):
        copy_run(node.engine.redis, run, numbers)
        node.engine.redis.command("ZADD", KEY, *(word for n in numbers for word in (n, f"{n:08x}")))
        web.get("/")
        time.sleep(30)  # for the first comparison of the listed branches
        figures.append(median_seconds(lambda: web.get("/"), 61))
    few, many = figures
    measured = f"{1000 * many:.0f} ms against {1000 * few:.0f} ms: {many / few:.2f} times"
    yield Row(
        "The dashboard's first page, with 100,000 stored runs against 1,000",
        measured,
        "2 times",
        many <= 2 * few,
    )


def viewers(rig):
    """A change is timed from before a run is stored until the last viewer's stream has a page with it."""
    node, agent, ready = rig.node(), rig.agent("touch done"), Barrier(VIEWERS + 1)
    web = Web(node)
    time.sleep(5)
    server = psutil.Process(node.pid("web"))
    idle = megabytes([server])

    def watch(_):
        times = []
        with web.events("/") as events:
            next(events)
            for n in range(ROUNDS):
                ready.wait()
                next(html for _, _, html in events if f"Change {n}." in html)
                times.append(time.monotonic())
        return times

    with ThreadPoolExecutor(VIEWERS) as pool:
        watching, began = [pool.submit(watch, n) for n in range(VIEWERS)], []
        for n in range(ROUNDS):
            ready.wait()
            time.sleep(0.5 + n / 20)
            began.append(time.monotonic())
            node.start(rig.repo, agent, f"Change {n}.", check=DONE)
    delays = [max(each.result()[n] for each in watching) - began[n] for n in range(ROUNDS)]
    measured = f"{statistics.median(delays):.2f} s; {max(delays):.2f} s at worst"
    yield Row(f"A change reaches the last of {VIEWERS} viewers", measured, "1 s", max(delays) <= 1)

    run = web.api(
        "POST",
        "/runs",
        {"goal": "Go", "options": {"target": str(rig.repo), "adapter_command": agent, "check": DONE}},
        201,
    )
    web.api("GET", f"/runs/{run.json['id']}/wait")
    for part in ("", "/diff"):
        web.get(f"/runs/{run.json['id']}{part}")
    time.sleep(5)
    used = megabytes([server])
    yield Row("The idle dashboard, once started", f"{idle:.0f} MB", "70 MB", idle < 70)
    yield Row("The same after those viewers, a submission and a diff", f"{used:.0f} MB", "70 MB", used < 70)
