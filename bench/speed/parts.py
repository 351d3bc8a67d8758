"""How much sooner a plan's independent parts finish than they would in turn."""

import json
import statistics

from bench.speed.rig import Row
from tests.harness.family import ACCEPT, WHICH_PART, part, start_plan

SECONDS, PARTS = 10, 8


def parts(rig):
    node = rig.node(f"concurrency = {PARTS}")

    def took(count):
        plan = json.dumps({"parts": [part(f"p{n}") for n in range(count)]})
        work = f"prompt=/dev/stdin; {WHICH_PART} sleep {SECONDS}; touch $part"
        agent = rig.agent(
            f"case $SUPERLOOP_ROLE in planner) echo '{plan}';; reviewer) {ACCEPT};; *) {work};; esac"
        )
        run = node.settled(start_plan(node, rig.repo, agent, check="test -f p0", share_start=False))
        assert (run.status, len(run.children)) == ("COMPLETED", count), node.log(run)
        return run.ended_at - run.created_at

    one, many = map(statistics.median, zip(*[(took(1), took(PARTS)) for _ in range(3)], strict=True))
    measure = f"A `plan` of {PARTS} parts of {SECONDS} s on {PARTS} slots, against one of 1"
    yield Row(
        measure, f"{many:.1f} s against {one:.1f} s: {many / one:.2f} times", "2 times", many <= 2 * one
    )
