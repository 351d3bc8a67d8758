"""How soon a command answers."""

import subprocess
import sys

from bench.speed.rig import Row, command, median_seconds
from superloop.model.record import AgentRecord
from superloop.record.inbox import VARIABLE, Inbox


def commands(rig):
    node, inbox = rig.node(up=False), Inbox(rig.folder / "state" / "entries.jsonl")
    inbox.open(AgentRecord())
    bare = median_seconds(lambda: subprocess.run([sys.executable, "-I", "-c", ""], check=True))
    for what, words, target in [
        ("`--help`", ["--help"], 0.3),
        ("`state checkpoint` in a job", ["state", "checkpoint", "--summary", "Done"], 0.4),
    ]:
        seconds = median_seconds(lambda words=words: command(node, *words, env={VARIABLE: str(inbox.file)}))
        yield Row(
            what, f"{seconds:.2f} s, against {bare:.2f} s for Python alone", f"{target} s", seconds <= target
        )
