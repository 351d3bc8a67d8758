"""What the sandbox adds to an agent's call and to a gate."""

import operator
import statistics

from bench.speed.rig import DONE, Row

RUNS = 61


def sandbox(rig):
    """Runs with and without it take turns on one worker. A step is timed by its attempt's start and end."""
    node, agent = rig.node("concurrency = 1"), rig.agent("touch done")
    journals = {True: [], False: []}
    for _ in range(RUNS):
        for confined, found in journals.items():
            found.append(node.journal(node.run(rig.repo, agent, check=[DONE], sandbox=confined)))

    def more(step):
        def milliseconds(confined):
            attempts = (journal[step].attempts[0] for journal in journals[confined])
            return [1000 * (each.ended_at - each.started_at) for each in attempts]

        return statistics.median(map(operator.sub, milliseconds(True), milliseconds(False)))

    yield Row("The sandbox adds to an agent's call", f"{more('work'):.0f} ms", "30 ms", more("work") <= 30)
    yield Row("The sandbox adds to a gate with one check", f"{more('gate'):.0f} ms", "", True)
