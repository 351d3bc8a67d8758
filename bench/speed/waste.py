"""How often a project's own setup and checks are run, and how much is read from Redis."""

import json

from bench.speed.hops import AGENT
from bench.speed.rig import Row, logged
from tests.harness.waiting import until

RUNS = 10
TESTS = "from shop import double\n\ndef test_old():\n    assert double(2) == 4\n"


def shared_start(rig):
    node = rig.node()

    def counted(**options):
        setup, check, agent = (
            rig.agent(body) for body in ('echo >> "$0.log"', 'echo >> "$0.log"; test -f done', "touch done")
        )
        defaults = {"target": str(rig.repo), "adapter-command": agent, "check": check, "setup": setup}
        entries = [{"goal": f"Do part {number}"} for number in range(RUNS)]
        (file := rig.folder / "batch.json").write_text(
            json.dumps({"defaults": defaults | options, "runs": entries})
        )
        runs = node.engine.runs.many(node.cli("submit", file).stdout.split())
        assert {node.settled(run).result.evidence for run in runs} == {"checked"}
        return len(logged(check)), len(logged(setup))

    (checks, setups), alone = counted(), counted(share_start=False)
    measured = f"{checks} checks and {setups} setups, against {alone[0]} and {alone[1]} unshared"
    yield Row(
        f"A batch of {RUNS} runs with one base, setup and check",
        measured,
        "12 and 22",
        checks <= 12 and setups <= 22,
    )


def added_tests(rig):
    node = rig.node()
    rig.repo.commit({"shop.py": "def double(n):\n    return n\n", "test_shop.py": TESTS})

    def suites_at_the_gate(edit):
        agent = rig.agent(f"sed -i 's/return n/return 2 * n/' shop.py; {edit}")
        run = node.run(rig.repo, agent, check="pytest -q")
        assert run.result.evidence == "checked"
        return node.log(run).count("Checking: ")

    adds = suites_at_the_gate("printf 'def test_new():\\n    assert double(0) == 0\\n' >> test_shop.py")
    edits = suites_at_the_gate("sed -i 's/double(2) == 4/double(3) == 6/' test_shop.py")
    measured = f"{adds}, against {edits} if it edits one"
    yield Row("Runs of the suite at the gate, if an agent adds a test to a file", measured, "1", adds == 1)


def redis_reads(rig):
    node = rig.node()

    def sent():
        return int(node.engine.redis.command("INFO", "stats")["total_net_output_bytes"])

    def read(rounds):
        before, agent = sent(), rig.agent(AGENT)
        run = node.start(rig.repo, agent, workflow="review", iterations=rounds, max_calls=2 * rounds)
        until(lambda: len(logged(agent)) == 2 * rounds)
        assert node.settled(run).reason == "not_approved"
        return (sent() - before) / 1e6

    few, many = read(10), read(100)
    measured = f"{many:.1f} MB against {few:.2f} MB: {many / few:.1f} times"
    yield Row(
        "Bytes read from Redis for 100 rounds of `review`, against 10", measured, "15 times", many <= 15 * few
    )
