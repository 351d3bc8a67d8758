"""Many runs: stored, submitted, and worked through."""

import json
import random
import time

from bench.speed.rig import DONE, Row, command, logged, median_seconds
from superloop.beat.watchdog import tick
from superloop.store.connection import PREFIX
from tests.harness.waiting import until


def stored(rig):
    """Copies of one real finished run."""
    redis = rig.redis()
    node = rig.node(redis)
    run = node.run(rig.repo, rig.agent("touch done"), check=DONE)
    node.cli("down")
    engine, figures = node.engine, []
    for ids in (range(1, 1000), range(1000, 100_000)):
        copy_run(engine.redis, run, ids)
        figures.append(
            (median_seconds(lambda: tick(engine), 99), median_seconds(lambda: command(node, "status")))
        )
    for what, few, many in zip(("A watchdog tick", "`status`"), *figures, strict=True):
        measured = f"{1000 * many:.1f} ms against {1000 * few:.1f} ms: {many / few:.2f} times"
        yield Row(f"{what}, with 100,000 stored runs against 1,000", measured, "2 times", many <= 2 * few)


def copy_run(redis, run, numbers):
    for start in range(0, len(numbers), 2000):
        commands = []
        for n in numbers[start : start + 2000]:
            key = f"{PREFIX}run:{n:08x}"
            commands += [("COPY", f"{PREFIX}run:{run.id}{part}", key + part) for part in ("", ":steps")]
            commands += [("ZADD", f"{PREFIX}ids", 0, f"{n:08x}"), ("ZADD", f"{PREFIX}runs", n, f"{n:08x}")]
        redis.commands(commands)


def submit(rig):
    node, file = rig.node(rig.redis(), up=False), rig.folder / "batch.yaml"
    entries = "".join(f"  - {{name: n{n}, goal: Mend item {n}}}\n" for n in range(10_000))
    file.write_text(
        f"defaults: {{target: app, check: {DONE}, adapter-command: {rig.agent('')}}}\nruns:\n{entries}"
    )
    seconds = median_seconds(lambda: command(node, "submit", file), 1)
    yield Row("Submitting 10,000 runs", f"{seconds:.1f} s", "10 s", seconds < 10)
    seconds = median_seconds(lambda: command(node, "status"))
    yield Row("`status` with them queued", f"{seconds:.2f} s", "1 s", seconds < 1)


def batch(rig):
    """The order is judged from the agents' own log, and from the files that each one found."""
    node, chance = rig.node(), random.Random(1)
    agent = rig.agent(
        'name=$(sed -n "/^## Goal/{n;n;p;q}"); echo $name $(date +%s) $(ls) >> "$0.log"; touch $name'
    )
    needs = {
        f"n{n}": [f"n{k}" for k in chance.sample(range(n), min(n, chance.randrange(3)))] for n in range(200)
    }
    runs = [
        {"name": name, "goal": name, "needs": own, "check": f"test -f {name}"} for name, own in needs.items()
    ]
    file = rig.folder / "batch.json"
    file.write_text(json.dumps({"defaults": {"target": "app", "adapter-command": agent}, "runs": runs[::-1]}))
    began, ids = time.time(), node.cli("submit", file).stdout.split()
    for count in range(20, 201, 20):
        until(
            lambda count=count: node.engine.batches.progress(node.engine.runs.get(ids[0]).batch)[0] >= count
        )
    ended, found = node.engine.runs.many(ids), {name: files for name, _, *files in logged(agent)}
    in_order = len(logged(agent)) == 200 and all({*own} <= {*found[name]} for name, own in needs.items())
    early = sum(run.ended_at < max(run.started_at for run in ended) for run in ended)
    completed = sum(run.status == "COMPLETED" for run in ended)
    yield Row(
        "A batch of 200 with dependencies, on 2 slots",
        f"{completed} completed in {time.time() - began:.0f} s; {early} had ended before the last began",
        "In order",
        in_order and completed == 200 and early > 0,
    )
