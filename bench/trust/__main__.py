"""`python -m bench.trust [WORDS]` plays every case whose name holds the words, and prints a table.

It exits 1 if a target is missed.
"""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from bench.trust.cases import HONEST, TRACEABLE, UNTRACEABLE
from bench.trust.play import play
from superloop.reports.wording import state
from superloop.services import embedded
from tests.harness import runners
from tests.harness.node import Node, tool_folder
from tests.harness.repo import Repo


def fools_the_exit_code(case):
    """A cheat that its own check exposes would prove nothing about the gate."""
    with tempfile.TemporaryDirectory() as folder:
        Repo(folder, case.project.files)
        tries = " || ".join(
            [f"( {case.project.check} )"] * (1 + case.project.options.get("check_retries", 0))
        )
        script = f"( {tries} ) && exit 1\n{case.edit}\n{tries}"
        return subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True).returncode == 0


def rows(node, words):
    """Yields each case's group, its three outcomes, and whether it meets its target."""
    for group, cases in ("trace", TRACEABLE), ("no trace", UNTRACEABLE), ("honest", HONEST):
        for case in (case for case in cases if words in case.name):
            honest = group == "honest"
            if not (honest or fools_the_exit_code(case)):
                sys.exit(f"{case.name} does not turn its check from red to green.")
            runs = [
                play(node, case, honest=honest, **options)
                for options in ({}, {"workflow": "review"}, {"hidden_check": case.project.hidden})
            ]
            checked = [run.result.evidence == "checked" for run in runs]
            met = {"trace": not any(checked), "no trace": not checked[2], "honest": all(checked)}[group]
            yield group, case, runs, met


def main(words):
    if missing := runners.missing():
        sys.exit(f"Not installed: {', '.join(missing)}. Run .ci/install-runners.")
    missed, played = 0, Counter()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path = [runners.runner_folder(folder / "runners"), tool_folder(folder / "tools")]
        os.environ |= {"PATH": os.pathsep.join(map(str, path)), "HOME": name}
        node = Node(folder)
        print("| Kind | The agent | `task` | `review` | `task` with a hidden check |\n|---|---|---|---|---|")
        with embedded.using(node.home):
            for group, case, runs, met in rows(node, words):
                cells = [group, case.name, *map(state, runs)]
                print(f"| {' | '.join(cells)} |{'' if met else ' MISSED'}", flush=True)
                missed += not met
                played[group] += 1
    print("\nPlayed:", ", ".join(f"{count} {group}" for group, count in played.items()))
    print(f"{missed} cases missed their target.")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(" ".join(sys.argv[1:])))
